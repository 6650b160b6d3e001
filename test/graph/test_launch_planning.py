"""What the launch files make of their arguments. This needs no ROS."""

import json
import os
import shutil

import pytest

from cvrl_ros.agents.pretrained import pretrained_path
from cvrl_ros.errors import BadInput, JobFailed
from cvrl_ros.graph.launch_planning import plan_launch
from cvrl_ros.graph.launch_request import Request, launch_arguments
from cvrl_ros.runs.option_help import OPTIONS, near_miss
from cvrl_ros.runs.options import RunOptions
from cvrl_ros.runs.plan import Run, plan_run
from cvrl_ros.runs.success import require_success
from rig_builders import rig_file

LIVE = {'zero': 'true', 'arm': 'true', 'network': 'true'}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def real():
    """The arguments of a run on a port."""
    ends = os.openpty()
    yield {'rig': 'acrobot_bench', 'agent': 'pump', 'port': os.ttyname(ends[1])}
    for end in ends:
        os.close(end)


def plan(explicit=(), inherited=(), *, file='acrobot', included=True, base='/'):
    return plan_launch(Request(file, dict(explicit), dict(inherited), included, base, os.getpid()))


def handed(*arguments, **keywords):
    """The nodes' options, and their run."""
    (text,) = plan(*arguments, **keywords).nodes[0].environment.values()
    return json.loads(text)


def parameter_file(folder, sections):
    path = folder / 'parameters.yaml'
    path.write_text(json.dumps({name: {'ros__parameters': values} for name, values in sections.items()}))
    return {'params_file': str(path)}


def test_only_explicit_words_reach_a_motor_or_the_network(real, capsys):
    options, run = handed(inherited={'port': '8080', 'episodes': '3', 'namespace': 'theirs', **LIVE})
    assert [options[name] for name in ('port', 'namespace', *LIVE)] == [None, None, False, False, False]
    assert (run['mode'], run['settings']['episodes']) == ('lockstep', 3)
    assert 'Not inherited: port, namespace, zero, arm, network' in capsys.readouterr().err
    assert [handed(real | LIVE)[0][name] for name in LIVE] == [True, True, True]


def test_a_demonstration_has_no_last_episode(real):
    assert Run.from_data(handed(real | {'forever': 'true'})[1]).endless
    with pytest.raises(BadInput, match='forever: has no number of episodes'):
        plan(real | {'forever': 'true', 'episodes': '3'})


def test_a_real_rig_inherits_neither_its_limits_nor_what_drives_it(real):
    with pytest.raises(BadInput, match='rig: is required'):
        plan({'port': real['port'], 'agent': 'pump'}, {'rig': 'acrobot_bench'})
    with pytest.raises(BadInput, match='say what may drive the rig'):
        plan({'port': real['port'], 'rig': 'acrobot_bench'}, {'learn': 'true'})


def test_a_bridge_takes_explicit_words_and_keeps_clear_of_the_plants_topics(tmp_path):
    own = {'rig': 'acrobot_bench', 'agent': 'pump', 'effort_topic': 'efforts'}
    assert plan(inherited=own).nodes[0].executable == 'simulator'
    (tmp_path / 'own.yaml').write_text('/cvrl/plant_bridge: {ros__parameters: {joints: [a, b], arm: true}}')
    planned = plan(own | {'params_file': 'own.yaml'}, LIVE | {'state_topic': '/other', 'episodes': '9'})
    assert (planned.nodes[0].executable, planned.namespace, planned.may_move) == ('plant_bridge', '/cvrl', False)
    options, run = json.loads(*planned.nodes[0].environment.values())
    assert (options['joints'], options['arm'], options['state_topic']) == ('a,b', False, None)
    assert (run['mode'], run['settings']['episodes']) == ('hardware', 1)


@pytest.mark.parametrize(
    ('changes', 'message'),
    [
        ({'rig': 'none'}, 'rig: is required'),
        ({'rig': 'acrobot'}, 'joints.elbow.hard_limit.speed'),
        ({'agent': 'qdot'}, 'say what may drive'),
        ({'joints': 'a,a'}, 'each of shoulder,elbow'),
        ({'effort_joints': 'shoulder'}, 'with `elbow` once'),
        ({'effort_topic': 'a b'}, 'not a ROS topic'),
        ({'effort_topic': 'none', 'state_topic': '/states'}, 'needs effort_topic'),
        ({'port': '/dev/null'}, 'Give one of them'),
    ],
)
def test_a_bridge_that_could_not_work_is_refused(changes, message):
    with pytest.raises(BadInput, match=message):
        plan({'rig': 'acrobot_bench', 'agent': 'pump', 'effort_topic': 'efforts'} | changes)


def test_a_parameter_file_stands_between_explicit_and_inherited_values(tmp_path):
    sections = {
        '/left/qdot_agent': {'episodes': 7},
        '/**': {'episodes': 5, 'seed': 5, 'preset': 'paper', 'set': ['alpha=0.25'], 'speed': 2, 'port': 8080},
        '/right/*': {'record': False},
        'lidar': {'realtime': True},
    }
    explicit = parameter_file(tmp_path, sections) | {'seed': '1', 'namespace': 'left'}
    options, run = handed(explicit, {'preset': 'tuned'})
    assert (run['settings']['episodes'], run['settings']['alpha'], run['seed'], run['preset']) == (7, 0.25, 1, 'paper')
    assert (options['record'], run['mode']) == (True, 'lockstep')


@pytest.mark.parametrize(('section', 'included'), [('/**', False), ('acrobot_driver', True)])
def test_a_parameter_file_may_name_our_port_but_never_arms(tmp_path, real, section, included, capsys):
    options, _ = handed(parameter_file(tmp_path, {section: real | LIVE}), included=included)
    assert [options[name] for name in ('port', *LIVE)] == [real['port'], False, False, False]
    assert 'arm is not taken from this file' in capsys.readouterr().err


@pytest.mark.parametrize(
    ('explicit', 'message'),
    [
        ({'polcy': 'pretrained'}, 'did you mean `policy`'),
        ({'prot': '/dev/ttyACM0'}, 'did you mean `port`'),
        ({'min-success': '1'}, 'did you mean `min_success`'),
        ({'port': ''}, 'port: is empty'),
        ({'policy': ''}, 'policy: is empty'),
        ({'namespace': 'left rig'}, 'not a ROS namespace'),
        ({'params_file': 'absent.yaml'}, 'cannot read this parameter file'),
        ({'rig': 'cartpole', 'agent': 'random'}, 'Use cartpole.launch.py'),
    ],
)
def test_bad_arguments_are_refused(explicit, message):
    with pytest.raises(BadInput, match=message):
        plan(explicit)


def test_a_slip_in_a_parameter_file_is_refused(tmp_path):
    with pytest.raises(BadInput, match='did you mean `episodes`'):
        plan(parameter_file(tmp_path, {'/**': {'episode': 3}}), included=False)


@pytest.mark.parametrize('name', ['use_rviz', 'robot', 'world', 'log_level', 'rate', 'map', 'autostart', 'gui'])
def test_other_packages_names_are_no_slips(name):
    assert near_miss(name, launch_arguments('acrobot')) is None


def test_what_does_not_apply_is_said(capsys):
    plan({'use_sim_time': 'true', 'world': 'moon', 'namespace': '', 'params_file': ''})
    said = capsys.readouterr().err
    assert 'use_sim_time does not apply' in said
    assert 'has no argument world' in said


@pytest.mark.parametrize(('given', 'namespace'), [('none', '/lab'), ('left', '/lab/left'), ('/left/', '/left')])
def test_the_namespace_lies_within_a_pushed_one(given, namespace):
    assert plan({'namespace': given}, base='/lab').namespace == namespace


@pytest.mark.parametrize('file', ['acrobot', 'cartpole'])
def test_the_defaults_that_are_shown_are_the_real_ones(file):
    if file == 'cartpole':
        pytest.importorskip('torch')
    shown = {name: argument.default for name, argument in launch_arguments(file).items()}
    assert shown.keys() > OPTIONS.keys()
    assert handed(shown | {'out': 'run'}, file=file)[1] == handed({'out': 'run'}, file=file)[1]


def test_a_planned_run_outlasts_its_rig_file_and_notices_another_policy(tmp_path):
    rig = rig_file(tmp_path, 'acrobot', {'goal.max_steps': 9})
    shutil.copy(pretrained_path('acrobot'), 'policy.npz')
    run = plan_run(RunOptions(rig=str(rig), policy='policy.npz', seed=4))
    data = json.loads(json.dumps(run.as_data()))
    rig.unlink()
    received = Run.from_data(data)
    assert (received.rig, received.folder, received.identity()) == (run.rig, run.folder, run.identity())
    shutil.copy(pretrained_path('acrobot_bench'), 'policy.npz')
    with pytest.raises(BadInput, match='changed while the run was starting'):
        Run.from_data(data)


@pytest.mark.parametrize(
    ('agent', 'options', 'share'),
    [
        ('qdot', {}, 0.9),
        ('qdot', {'policy': 'p', 'learn': True}, 0.9),
        ('qdot', {'policy': 'p'}, 0.25),
        ('qdot', {'port': 'p', 'learn': True}, 0.25),
        ('pump', {}, 0.25),
    ],
)
def test_only_a_simulated_training_is_judged_by_its_score(agent, options, share):
    summary = {'agent': agent, 'success_rate': 0.9, 'successes': 1, 'episodes': 4}
    require_success(summary, RunOptions(min_success=share, **options))
    with pytest.raises(JobFailed, match=f'{share:.1%} of'):
        require_success(summary, RunOptions(min_success=share + 0.01, **options))
