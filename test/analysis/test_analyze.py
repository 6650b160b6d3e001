import csv
import json
import math
import random

import numpy as np
import pytest
from PIL import Image

from analysis.sample_bags import joint_state, ramp, string, write_mcap, write_sqlite
from analysis.sample_runs import SampleRun, with_altered_command, without
from cvrl_ros import load_rig
from cvrl_ros.analysis.analyze import analyze
from cvrl_ros.bags.format import JOINT_STATE, STRING
from cvrl_ros.errors import BadInput
from cvrl_ros.runs.episodes import episodes_csv
from reports.pages import ParsedPage

SECOND = 10**9


@pytest.fixture
def analysed(tmp_path):
    def analyse_messages(messages, **options):
        summary = analyze(write_mcap(tmp_path / 'bag.mcap', messages), tmp_path / 'out', **options)
        with (tmp_path / 'out' / 'joints.csv').open(newline='') as file:
            return summary, ParsedPage(tmp_path / 'out' / 'report.html'), list(csv.reader(file))

    return analyse_messages


def states(rows, topic='/joint_states'):
    """Each row is (seconds, {joint: position})."""
    return [
        (topic, JOINT_STATE, index * SECOND, joint_state(list(row), list(row.values()), stamp=round(time * SECOND)))
        for index, (time, row) in enumerate(rows)
    ]


def test_a_learning_run_gets_every_figure_whatever_the_order_of_its_messages(analysed, tmp_path):
    sample = SampleRun(episodes=5)
    messages = list(sample)
    random.Random(0).shuffle(messages)
    summary, page, rows = analysed(messages)
    episodes = list(sample.learner.episodes)
    assert (tmp_path / 'out' / 'episodes.csv').read_bytes() == episodes_csv({0: episodes})
    assert rows[0] == ['time', 'shoulder', 'elbow', 'elbow.effort']
    np.testing.assert_allclose(np.diff([float(row[0]) for row in rows[1:]]), 0.05)
    wanted = {'Learning curve', 'Angles', 'Tip height', 'Effort', 'Energy', 'Stroboscopic picture', 'Animation'}
    assert wanted | {'Complex values', 'Command latency'} <= set(page.figures)
    for episode in (
        min(episodes, key=lambda each: each.steps),
        max(episodes, key=lambda each: each.steps),
        episodes[-1],
    ):
        assert f'reached the goal after {episode.steps} steps' in page.text
    steps = sum(episode.steps for episode in episodes)
    assert f'Replay confirms {steps:,} of {steps:,} commands (100%).' in summary['findings']
    assert not summary['warnings']


def test_an_agent_with_nothing_to_show_is_replayed_in_part_and_the_report_says_so(analysed, monkeypatch):
    monkeypatch.setattr('cvrl_ros.analysis.insight._MOST_STEPS', 10)
    summary, _, _ = analysed(list(SampleRun(rig='acrobot_bench', agent='pump', episodes=3)))
    (verdict,) = (finding for finding in summary['findings'] if finding.startswith('Replay confirms'))
    assert verdict.endswith('(100%). Those are of the first 10 steps; `cvrl replay` checks them all.')
    assert 0 < int(verdict.split()[2]) <= 10


def test_a_reservoir_run_shows_both_reservoirs(analysed):
    _, page, rows = analysed(SampleRun(rig='cartpole', episodes=1))
    assert rows[0] == ['time', 'cart', 'short_pole', 'long_pole', 'cart.effort']
    assert [figure[:11] for figure in page.figures if 'τ' in figure] == ['Reservoir 1', 'Reservoir 2']


def test_an_excitation_is_shown_and_replayed(analysed):
    messages = list(SampleRun(agent='excite', set=('seconds=5',)))
    summary, page, _ = analysed(with_altered_command(messages, '0/7', lambda effort: 1.0))
    assert any(finding.startswith('Replay differs at episode 0, step 7') for finding in summary['findings'])
    assert 'Angles' in page.figures and 'succeeded' not in page.text


def test_late_commands_gaps_and_faults_are_told_in_words(analysed):
    def trip(frame, loop):
        if frame in (150, 190):
            loop.stop('the belt slipped') if frame == 150 else loop.arm()

    messages = list(SampleRun(lambda frame: 3 * (20 < frame < 36), trip, agent='pump', episodes=1, realtime=True))
    start = messages[0][2]
    kept = [each for each in messages if each[0] != '/joint_states' or not 4.01e9 < each[2] - start < 4.99e9]
    summary, page, _ = analysed(without(kept, ('/command', '0/20'), ('/command', '0/21')))
    assert (summary['late_commands'], summary['gaps'], summary['faults']) == (4, 1, ['the belt slipped'])
    assert (summary['median_latency_ms'], summary['worst_latency_ms']) == pytest.approx((2, 152))
    for words in (
        '4 commands were late',
        'lasts 1.000 s, from 4.000 s',
        'belt slipped',
        'no outcome for 1 episode',
    ):
        assert words in page.text
    assert 'The bag has no command for 2 steps.' in summary['findings']
    assert 'Period jitter' in page.figures


def test_the_share_of_samples_in_which_the_motor_took_energy_out(analysed):
    messages = [
        (
            '/j',
            JOINT_STATE,
            step,
            joint_state(['shoulder', 'elbow'], [0, step / 9], [], [0, effort], stamp=step * SECOND),
        )
        for step, effort in enumerate([0, 1, -1, 1, 1])
    ]
    summary, *_ = analysed(messages, rig=load_rig('acrobot'))
    assert 'The motor took energy out in 25 % of samples.' in summary['findings']


def test_joints_are_matched_by_name_in_any_order_and_topic(analysed):
    mixed = [(1, {'hip': 0.1, 'knee': 0.2}), (1.5, {'wheel': 9}), (2, {'knee': 0.4, 'hip': 1 / 3}), (3, {'hip': 0.5})]
    messages = [*states(mixed, '/leg/state'), *ramp(20)]
    summary, page, rows = analysed(messages, topic='leg/state', joints=['knee', 'hip'], rig=load_rig('acrobot'))
    assert rows == [['time', 'knee', 'hip'], ['0.0', '0.2', '0.1'], ['1.0', '0.4', repr(1 / 3)], ['2.0', '', '0.5']]
    assert summary['warnings'] == ['knee has no finite position in 1 message.']
    assert 'Tip height' in page.figures
    assert analysed(messages, joints=['hip'])[0]['topic'] == '/leg/state'
    assert analysed(messages)[0]['warnings'] == ['/joint_states is used. Choose with --topic to see /leg/state.']


def test_angles_alone_get_plots_and_no_episodes(analysed, tmp_path):
    summary, page, rows = analysed(ramp(1))
    assert (summary['episodes'], len(rows), page.figures) == (0, 2, ['Position'])
    assert not (tmp_path / 'out' / 'episodes.csv').exists()


@pytest.mark.parametrize('stamps', [(0, 0, 0), (50, 51, 0)])
def test_unusable_stamps_give_way_to_the_times_of_recording(analysed, stamps):
    summary, _, rows = analysed(states([(stamp, {'a': index}) for index, stamp in enumerate(stamps)]))
    assert [[float(cell) for cell in row] for row in rows[1:]] == [[0, 0], [1, 1], [2, 2]]
    assert 'times are those at which messages were recorded' in summary['warnings'][0]


def test_names_stay_text(analysed):
    names = ['</script><img src=x>', '=1+1', 'a,"b"\r', 'time', '{{ 7 * 7 }}']
    _, page, rows = analysed(states([(time, dict.fromkeys(names, time)) for time in (1, 2)], '/<b>'))
    assert rows[0] == ['time', names[0], "'=1+1", names[2], "'time", names[4]]
    assert all(name in page.text for name in (names[0], names[4], '/<b>'))
    assert 'img' not in page.tags


def test_wild_numbers_still_give_a_page(analysed):
    wild = [0, 1e308, -1e308, math.inf, math.nan, 1e-320, 1]
    messages = states([(time, {'shoulder': value, 'elbow': 0}) for time, value in enumerate(wild)])
    summary, page, rows = analysed(messages, rig=load_rig('acrobot'), gif=True)
    assert len(rows) == len(wild) + 1
    assert 'Energy' in page.figures
    json.dumps(summary, allow_nan=False)


def test_a_damaged_bag_is_read_in_part_with_a_warning(tmp_path):
    messages = list(SampleRun(agent='pump', episodes=2))
    bag = write_mcap(tmp_path / 'bag.mcap', messages)
    bag.write_bytes(bag.read_bytes()[: bag.stat().st_size * 3 // 4])
    summary = analyze(bag, tmp_path / 'out', gif=True)
    assert summary['episodes'] == 1
    assert summary['warnings'][0] in ParsedPage(tmp_path / 'out' / 'report.html').text
    with Image.open(tmp_path / 'out' / 'motion.gif') as gif:
        assert gif.n_frames > 300


def test_an_unreadable_description_does_not_cost_the_plots(analysed):
    summary, page, _ = analysed([('/run', STRING, 0, string('fast')), *ramp(3)])
    assert "The run's description is left out" in summary['warnings'][0]
    assert 'Position' in page.figures


@pytest.mark.parametrize(
    ('options', 'message'),
    [
        ({'topic': '/nope'}, r'(?s)`/nope` has no joint positions.*/joint_states .* 3 messages'),
        ({'joints': ['shoulder', 'knee']}, 'no position of knee. Give --joints with some of: shoulder, elbow'),
        ({'joints': ['elbow', 'elbow']}, 'twice'),
        ({'joints': ['elbow'], 'rig': load_rig('acrobot')}, 'one name for each'),
        ({'rig': load_rig('cartpole')}, 'no position of cart'),
        ({'gif': True}, 'Give --rig'),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(analysed, tmp_path, options, message):
    with pytest.raises(BadInput, match=message):
        analysed(ramp(3), **options)
    assert not (tmp_path / 'out').exists()


def test_neither_the_bag_nor_other_results_are_overwritten(tmp_path):
    (tmp_path / 'bag').mkdir()
    (tmp_path / 'run').mkdir()
    (tmp_path / 'run' / 'report.html').write_text('mine')
    write_sqlite(tmp_path / 'bag' / 'one.db3', ramp(3))
    analyze(write_mcap(tmp_path / 'other.mcap', ramp(3)), tmp_path / 'other')
    for out in ('bag', 'bag/inside', 'run', 'other', 'other.mcap'):
        with pytest.raises(BadInput, match='Choose another folder'):
            analyze(tmp_path / 'bag', tmp_path / out)
    assert (tmp_path / 'run' / 'report.html').read_text() == 'mine'


def test_of_the_public_bags_one_has_joints_and_the_others_list_what_they_hold(shared_data, tmp_path):
    for bag in (shared_data / 'bags').iterdir():
        if bag.name == 'abitobot_v9_mcap':
            summary = analyze(bag, tmp_path / bag.name)
            assert (summary['samples'], len(summary['joints']), summary['warnings']) == (1866, 10, [])
        else:
            with pytest.raises(BadInput, match=r'It holds:\n.* \d+ messages'):
                analyze(bag, tmp_path / bag.name)


def test_joints_in_messages_of_their_own_have_no_gaps_but_true_ones(analysed):
    times = [step / 50 for step in range(100) if not 40 < step < 50]
    rows = [row for time in times for row in ((time, {'a': time}), (time + 0.001, {'b': -time}))]
    summary, _, _ = analysed(states(rows))
    assert (summary['gaps'], round(summary['rate']), summary['warnings']) == (1, 50, [])


@pytest.mark.parametrize(('every', 'warnings'), [(1, 1), (10, 1), (150, 0)])
def test_a_second_source_on_the_topic_is_named_and_a_rare_glitch_is_not(analysed, every, warnings):
    rows = [(step / 100, {'a': np.sin(step / 20)}) for step in range(400)]
    rows += [(step / 100 + 0.003, {'a': 0.0}) for step in range(0, 400, every)]
    summary, _, _ = analysed(states(sorted(rows)))
    assert ['two sources' in warning for warning in summary['warnings']] == [True] * warnings
