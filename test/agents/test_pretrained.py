from dataclasses import replace

import pytest

from cvrl_ros import load_policy, load_rig
from cvrl_ros.errors import BadInput
from cvrl_ros.experiments.evaluation import evaluate
from cvrl_ros.runs.options import RunOptions
from cvrl_ros.runs.plan import plan_run
from cvrl_ros.storage.resources import share_folder

CONFIG = share_folder() / 'config'


@pytest.mark.parametrize('name', [path.stem for path in sorted(CONFIG.glob('*.yaml'))])
def test_every_shipped_rig_has_a_small_policy_that_does_its_job(name):
    run, rig = plan_run(RunOptions(rig=name, policy='pretrained')), load_rig(name)
    (result,) = evaluate([run.policy], rig, max_steps=rig.goal.max_steps)
    servos = rig.hardware and rig.hardware.servos
    assert run.policy.rig == (load_rig('acrobot_bench') if servos else rig)
    assert (CONFIG / 'pretrained' / f'{run.policy.rig.name}.npz').stat().st_size < 1_000_000
    if name == 'acrobot_template':  # too weak to swing up, on purpose
        assert not any(episode.ending.name == 'LIMIT' for episode in result.episodes)
    elif rig.goal.holds:
        assert result.success_rate >= 0.9
        assert result.score >= 0.7
    elif rig.kind == 'acrobot':
        assert result.success_rate >= 0.9
        assert result.score <= 80
    else:
        assert result.score >= 180


def test_a_copy_of_a_rig_file_gets_it_only_while_it_is_the_same_machine(tmp_path):
    copy, text = tmp_path / 'acrobot.yaml', (CONFIG / 'acrobot_bench.yaml').read_text()
    copy.write_text(text)
    assert load_policy('pretrained', copy).rig.name == 'acrobot_bench'
    copy.write_text(text.replace('gravity: 9.81', 'gravity: 1.62'))
    with pytest.raises(BadInput, match='differs from them all'):
        load_policy('pretrained', copy)


def test_only_a_run_that_learns_asks_for_the_version_of_torch():
    frozen = plan_run(RunOptions(rig='cartpole', policy='pretrained'))
    assert 'torch' not in frozen.describe()['versions']
    assert 'torch' in replace(frozen, learning=True).describe()['versions']
