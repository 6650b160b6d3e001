"""The driver has a wrong file, and the board the true one."""

import numpy as np
import pytest

from cvrl_ros import load_rig
from cvrl_ros.commissioning.live_run import write_frames
from cvrl_ros.hardware.arduino.units import BoardUnits
from cvrl_ros.hardware.virtual.rig import VirtualRig
from cvrl_ros.hardware.virtual.rough_trial import RoughTrial
from cvrl_ros.hardware.virtual.roughness import Roughness
from cvrl_ros.identification.job import identify
from cvrl_ros.identification.motor import as_written, mean_loads, with_duties
from cvrl_ros.identification.terms import Terms
from cvrl_ros.simulation import lanes
from cvrl_ros.simulation.purposes import Purpose
from hardware.bench import PWM_MOTOR, Bench
from identification.virtual_logs import csv_text, swings, virtual
from rig_builders import NO_FRICTION, changed_rig, rig_file

GEARED = {'hardware.motor': PWM_MOTOR, 'efforts': [-1.2, 0, 1.2], 'timing.period': 0.1}


def shaken_and_fitted(template, true, folder):
    bench = Bench(load_rig(template), true_rig=true)
    frames = []
    for effort in true.max_effort * np.random.default_rng(0).choice([-1, -0.5, 0, 0, 0.5, 1], 60):
        for _ in range(20):
            bench.hold(effort, 1, until=lambda: bench.loop.frame not in frames[-1:])
            frames.append(bench.loop.frame)
    write_frames(folder / 'bag', true, frames)
    return load_rig(identify(str(folder / 'bag'), str(template), str(folder / 'fitted.yaml'))['rig'])


def test_a_servo_rig_is_fitted_and_keeps_its_hardware(tmp_path):
    true = changed_rig('acrobot_moteus', {'joints.elbow.mass': 0.5, 'actuator': {'effort_limit': 0.8}})
    fitted = shaken_and_fitted('acrobot_moteus', true, tmp_path)
    assert virtual.term_error(virtual.terms_of(fitted), virtual.terms_of(true)) < 0.02
    assert fitted.actuator.effort_limit == pytest.approx(0.8, rel=0.02)
    assert fitted.hardware == true.hardware


def test_a_wrong_dead_band_and_torque_constant_are_corrected(tmp_path):
    true = changed_rig('acrobot_bench', GEARED)
    wrong = {'hardware.motor': PWM_MOTOR | {'dead_band': 0.02, 'torque_constant': 0.068, 'resistance': 2.2}}
    template = rig_file(tmp_path, 'acrobot_bench', GEARED | NO_FRICTION | wrong)
    fitted = shaken_and_fitted(template, true, tmp_path)
    assert fitted.hardware.motor.dead_band == pytest.approx(0.08, abs=0.003)
    assert fitted.hardware.motor.torque_constant == pytest.approx(0.06, rel=0.02)
    scale = BoardUnits(fitted).full_effort / BoardUnits(true).full_effort
    found = virtual.terms_of(fitted.behind_the_board())
    assert virtual.term_error(found, virtual.terms_of(true).scaled(scale)) < 0.02

    # The offset for back-EMF is late by a frame, and by the board's step of 2.5 ms.
    assert fitted.actuator.added_inertia == pytest.approx(BoardUnits(fitted).drag * 0.0125, rel=0.1)


def test_a_saturated_motor_does_not_pull_the_model_along_the_measured_motion():
    log = with_duties(virtual.as_log(swings() * [1, 1, 1, 0.5] + [0, 0, 0, 1]), changed_rig('acrobot_bench', GEARED))
    terms = as_written(Terms(*np.ones(10), torque_limit=0.1), log)
    torques, drags = mean_loads(log, terms, log.time)
    np.testing.assert_allclose(torques[:, 1], 0.1)
    assert terms.drag > 0 and not drags.any()


def test_backlash_and_lag_are_written(tmp_path):
    heavy_rotor = {'joints.elbow.rotor_inertia': 3e-4, 'joints.elbow.rotor_gear_ratio': 6}
    true = changed_rig(
        'acrobot_hold', heavy_rotor | {'timing.delay': 0.03, 'actuator': {'backlash': 0.03, 'lag': 0.03}}
    )
    trial = RoughTrial(true, Roughness(gearbox_share=0.6))
    rows = []
    for effort in np.repeat(np.random.default_rng(0).uniform(-1.3, 1.3, 50), 20):
        rows.append([len(rows) / 100, *trial.reading, effort])
        trial.step(effort)
    (tmp_path / 'log.csv').write_text(csv_text(rows))
    identify(str(tmp_path / 'log.csv'), 'acrobot_hold', str(tmp_path / 'fitted.yaml'))
    actuator = load_rig(tmp_path / 'fitted.yaml').actuator
    assert actuator.lag == pytest.approx(0.03, rel=0.2)
    assert actuator.backlash == pytest.approx(0.03, rel=0.5)


@pytest.mark.parametrize('joint', ['shoulder', 'elbow'])
def test_the_simulator_has_the_added_inertia_and_the_limit_and_a_board_only_the_limit(joint):
    changes = NO_FRICTION | {'driven_joint': joint, 'timing.delay': 0}
    rig = changed_rig('acrobot_hold', changes | {'actuator': {'added_inertia': 0.02, 'effort_limit': 0.5}})
    inertias = changed_rig('acrobot_hold', changes).mechanics.mass_matrix([0, 0])
    driven = np.arange(2) == rig.driven_index
    simulation = lanes.Simulation(rig, Purpose.EVALUATION)
    lanes.start_episode(simulation.models, simulation.blocks, 0, 0, simulation.purpose, 0)
    lanes.advance_period(simulation.models, simulation.blocks, 1, np.array([3.0]))
    board = VirtualRig(rig, rig.period)
    board.advance(3.0)
    for speeds, added in ((simulation.blocks['velocity'][0, :2, 0], 0.02), (board.velocities, 0)):
        np.testing.assert_allclose((inertias + np.diag(added * driven)) @ speeds, 0.005 * driven, atol=5e-5)
    np.testing.assert_allclose(rig.mechanics.mass_matrix([0, 0]), inertias + np.diag(0.02 * driven))
