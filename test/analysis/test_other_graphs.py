"""Bags whose topics were remapped, that hold two graphs or lost data, or whose agent is someone else's."""

import pytest
from typer.testing import CliRunner

from analysis.sample_bags import byte_array, diagnostic_array, ramp, string, write_mcap
from analysis.sample_runs import SampleRun, label, with_altered_command, without
from cvrl_ros import load_rig
from cvrl_ros.analysis.analyze import analyze
from cvrl_ros.analysis.recording import Recording
from cvrl_ros.bags.format import BYTE_ARRAY, DIAGNOSTIC_ARRAY, STRING
from cvrl_ros.cli.main import app
from cvrl_ros.errors import BadInput

TOPICS = ('/observation', '/command', '/joint_states', '/episodes', '/diagnostics', '/run', '/policy')
REMAPPINGS = {
    **{topic: {topic: '/elsewhere/x'} for topic in TOPICS},
    'scattered': {topic: f'/n{index}/t{index}' for index, topic in enumerate(TOPICS)},
    'swapped': dict(
        zip(TOPICS, ('/command', '/joint_states', '/observation', '/diagnostics', '/episodes'), strict=False)
    ),
}


@pytest.fixture(scope='module')
def messages():
    return list(SampleRun(episodes=2, seed=3))


def renamed(messages, names):
    return [(names.get(topic, topic), *rest) for topic, *rest in messages]


def only(messages, *topics):
    return [message for message in messages if message[0] in topics]


def findings(folder, messages, **options):
    folder.mkdir()
    summary = analyze(write_mcap(folder / 'bag.mcap', messages), folder / 'out', **options)
    return summary['findings'], summary['warnings']


def replay(folder, messages, *options):
    return CliRunner().invoke(app, ['replay', str(write_mcap(folder / 'bag.mcap', messages)), *options])


@pytest.mark.parametrize('remapping', REMAPPINGS)
def test_every_topic_is_found_under_any_name(messages, tmp_path, remapping):
    names = REMAPPINGS[remapping]
    recording = Recording(write_mcap(tmp_path / 'bag.mcap', renamed(messages, names)))
    assert (recording.topic, recording.warnings) == (names.get('/joint_states', '/joint_states'), [])
    assert (len(recording.outcomes), recording.statuses('diagnostics')[0].name) == (2, 'plant')
    assert recording.run.policy
    assert '(100%)' in replay(tmp_path, renamed(messages, names)).stdout


def test_a_remapped_run_among_strangers_gives_the_same_findings(messages, tmp_path):
    strangers = [('/chatter', STRING, 0, string('hello')), ('/image', BYTE_ARRAY, 0, byte_array(b'123')), *ramp(5000)]
    found, warnings = findings(tmp_path / 'remapped', renamed(messages, REMAPPINGS['scattered']) + strangers)
    assert found == findings(tmp_path / 'plain', messages)[0]
    assert warnings == ['/n2/t2 is used. Choose with --topic to see /joint_states.']


@pytest.mark.parametrize('pattern', ['/{side}/{name}', '/{side}_{name}', '/{name}_{side}', '/{name}/{side}'])
def test_two_graphs_in_one_bag_do_not_borrow_each_others_topics(messages, tmp_path, pattern):
    left, right = ({topic: pattern.format(side=side, name=topic[1:]) for topic in TOPICS} for side in ('left', 'right'))
    foreign = only(SampleRun(agent='pump', episodes=1), '/observation', '/command', '/joint_states')
    both = renamed(messages, left) + renamed(foreign, right)
    assert '(100%)' in replay(tmp_path, both).stdout
    assert not Recording(tmp_path / 'bag.mcap', right['/joint_states']).describes_run


def test_a_run_that_tripped_before_its_first_episode_tells_why(tmp_path):
    report = diagnostic_array([(2, 'plant', '', {'state': 'disarmed', 'fault': 'the motor is reversed'})])
    observations = [('/observation', *message[1:]) for message in ramp(20)[::5]]
    messages = [*ramp(20), *observations, ('/diagnostics', DIAGNOSTIC_ARRAY, 20, report)]
    summary = analyze(write_mcap(tmp_path / 'probe.mcap', messages), tmp_path / 'out', None, [], None)
    assert (summary['topic'], 'the motor is reversed' in ' '.join(summary['findings'])) == ('/joint_states', True)
    assert not [warning for warning in summary['warnings'] if '--topic' in warning]


def test_a_foreign_agents_bag_analyses_and_says_why_it_cannot_be_replayed(tmp_path):
    sample = SampleRun(agent='pump', episodes=2)
    foreign = only(sample, '/observation', '/command', '/joint_states', '/diagnostics')
    for name, rig in (('bare', None), ('drawn', load_rig('acrobot'))):
        found, warnings = findings(tmp_path / name, foreign, rig=rig)
        assert ('The plant reported no fault, late command or link error.' in found, warnings) == (True, [])
        assert not any('broken off' in finding for finding in found)
    refusal = replay(tmp_path, foreign).exception
    assert isinstance(refusal, BadInput)
    assert "the agent was not one of cvrl_ros's" in str(refusal)


def test_the_exit_status_tells_confirmed_from_unverified_and_different(messages, tmp_path):
    lost = without(messages, ('/observation', '0/30'))
    blind = [message for message in lost if message[0] != '/joint_states']
    later = [place for topic, place in map(label, messages) if topic == '/command'][31:60]
    for place in later:
        blind = with_altered_command(blind, place)
    bags = messages, lost, blind, with_altered_command(lost, later[0])
    assert [replay(tmp_path, bag).exit_code for bag in bags] == [0, 3, 3, 1]
