"""The driver against the virtual board, on simulated time."""

import math
from dataclasses import replace
from itertools import pairwise

import pytest

from cvrl_ros import load_rig
from cvrl_ros.control.loop import State
from cvrl_ros.control.plant import Refused
from cvrl_ros.errors import BadInput, JobFailed
from cvrl_ros.hardware.arduino import protocol
from cvrl_ros.hardware.arduino.units import BoardUnits
from cvrl_ros.hardware.startup import await_frame, start_up
from cvrl_ros.hardware.virtual.mishaps import Mishap
from cvrl_ros.rigs.loading import read_rig
from cvrl_ros.storage.resources import share_folder
from hardware.bench import PWM_MOTOR, Bench, rule_agent
from rig_builders import DRIVABLE_PAPER_ACROBOT, changed_rig

BENCH = read_rig('acrobot_bench')
CART = read_rig('cartpole_5hz')


def driving(rig=BENCH, effort=1.0, **options):
    bench = Bench(rig, **options)
    assert bench.hold(effort, 2, until=lambda: bench.loop.state is State.RUNNING and bench.board.effort)
    return bench


def tripped(bench, seconds, effort=1.0):
    assert bench.hold(effort, seconds, until=lambda: bench.loop.gate.fault)
    bench.run(0.01)
    assert not bench.board.enabled
    return bench.loop.gate.fault


def forge(bench, change):
    """Alters each State as `change` says, and gives it a sound CRC."""
    decoder = protocol.Decoder()
    bench.wire.tamper = lambda sent: b''.join(
        protocol.encode(change(message) if isinstance(message, protocol.State) else message)
        for message in decoder.feed(sent)
    )


SHIPPED = sorted(path.stem for path in (share_folder() / 'config').glob('*.yaml'))


@pytest.mark.parametrize('name', [name for name in SHIPPED if load_rig(name).hardware])
def test_every_shipped_rig_starts_up_and_keeps_its_period(name):
    bench, seen = Bench(changed_rig(name, DRIVABLE_PAPER_ACROBOT if name == 'acrobot' else {})), []
    bench.run(3.5 * bench.rig.period + 0.1, seen.append)
    assert seen[-1].place == (0, 0, False)
    assert {later.stamp_ns - first.stamp_ns for first, later in pairwise(seen)} == {round(bench.rig.period * 1e9)}
    assert seen[-1].reading == pytest.approx(
        [0] * len(bench.rig.sensors), abs=0.2
    )  # Friction holds it after the probe.


@pytest.mark.parametrize(
    ('changes', 'message'),
    [
        ({'hardware': None}, 'hardware: is missing'),
        ({'joints.elbow.encoder': {}}, 'elbow.encoder.counts_per_turn'),
        ({'timing.encoder_rate': 500}, 'at most 250 Hz'),
        ({'efforts': [-3, 3]}, 'gives at most 2'),
        ({'hardware.motor.mode': 'pwm'}, 'takes no `full_scale_current`'),
        ({'hardware.motor.full_scale_current': None}, 'needs `full_scale_current`'),
    ],
)
def test_a_rig_that_no_board_can_serve_is_refused(changes, message):
    with pytest.raises(BadInput, match=message):
        BoardUnits(changed_rig('acrobot_bench', changes))


def test_signs_gearing_and_wrapping_counters_give_true_angles():
    bench = driving(
        changed_rig('acrobot_bench', {'joints.elbow.encoder': {'counts_per_turn': 600, 'sign': -1, 'gear_ratio': 4}})
    )
    for effort in (1.0, -1.0):
        bench.hold(effort, 0.6)
        assert bench.loop.frame.positions == pytest.approx(bench.board.rig.positions, abs=0.1)
        assert bench.loop.frame.positions[1] * effort > 0.5
    assert bench.plant.health()['lost_frames'] == 0


def test_a_pwm_bridge_gives_the_torque_despite_back_emf_and_dead_band():
    bench, errors = driving(changed_rig('acrobot_bench', {'hardware.motor': PWM_MOTOR}), 0.8), []
    bench.hold(0.8, 0.5, until=lambda: errors.append((bench.board.effort - 0.8, bench.board.rig.velocities[1])))
    uncompensated = max(speed for _, speed in errors) * 0.36**2 / 2
    assert max(abs(error) for error, _ in errors) < 0.055 < uncompensated / 4
    bench.run(0.35)
    assert (bench.board.enabled, bench.board.effort, bench.loop.gate.armed) == (False, 0, True)  # a silent agent


def test_the_board_adds_the_rigs_delay():
    bench = Bench(changed_rig('acrobot_bench', {'timing.delay': 0.03}))
    bench.hold(1.0, 1, until=lambda: bench.loop.state is State.RUNNING)
    commanded = bench.now
    bench.run(1, until=lambda: bench.board.effort)
    assert 0.03 <= bench.now - commanded <= 0.041


def test_it_refuses_to_arm_until_zeroed_and_to_zero_while_moving():
    bench = Bench(BENCH, zero=False, arm=False)
    with pytest.raises(Refused, match='not zeroed'):
        bench.loop.arm()
    bench.run(1)
    bench.board.rig.velocities[1] = 1.0
    bench.run(0.1)
    with pytest.raises(Refused, match='not still'):
        bench.loop.zero()


def test_start_up_gives_up_on_a_rig_that_keeps_swinging():
    bench = Bench(changed_rig('acrobot', DRIVABLE_PAPER_ACROBOT), zero=False, arm=False)
    bench.board.rig.positions[0] = 0.05
    with pytest.raises(JobFailed, match='cannot zero: the rig is not still'):
        start_up(bench.loop, zero=True, arm=True)
    assert bench.now < 10


def test_a_stop_during_start_up_cancels_the_arming():
    bench = Bench(BENCH, zero=False, arm=False)
    start_up(bench.loop, zero=True, arm=True, serve=lambda: await_frame(bench.loop, bench.wire) or bench.loop.stop())
    assert (bench.plant.drive.zeroed, bench.loop.gate.armed) == (True, False)


def test_a_link_that_sticks_upright_is_not_zeroed_again():
    bench = Bench(BENCH, arm=False)
    for _ in range(10):
        bench.board.rig.positions[1] += math.pi / 10
        bench.board.rig.velocities[:] = bench.board.rig.positions[0] = 0
        bench.board.rig.jam(1)
        bench.run(0.01)
    bench.run(2)
    with pytest.raises(Refused, match='elbow is not hanging'):
        bench.loop.zero()


@pytest.mark.parametrize(
    ('mishap', 'message'),
    [
        (Mishap.HANG, 'silent'),
        (Mishap.WRONG_BAUD, 'baud rate'),
        (Mishap.WRONG_VERSION, 'version 3'),
        (Mishap.EMERGENCY_STOP, 'cannot arm: the emergency stop is pressed'),
    ],
)
def test_start_up_says_what_is_wrong(mishap, message):
    with pytest.raises(JobFailed, match=message):
        Bench(BENCH, mishaps=[(mishap, None)])


@pytest.mark.parametrize(
    ('mishap', 'message'),
    [
        (Mishap.REBOOT, 'rebooted'),
        (Mishap.LOST_COUNTS, 'lost encoder counts'),
        (Mishap.UNPLUG, 'unplugged'),
        (Mishap.HANG, 'link to the board was lost'),
    ],
)
def test_it_reconnects_but_neither_arms_nor_zeroes_itself(mishap, message):
    bench = driving()
    bench.board.mishaps.add(mishap)
    assert message in tripped(bench, 0.6)
    assert bench.wire.is_open == (mishap is not Mishap.UNPLUG)
    bench.board.mishaps.clear()
    stamp_ns = bench.loop.frame.time_ns
    assert not bench.hold(1.0, 12, until=lambda: bench.board.enabled)
    assert bench.loop.frame.time_ns - stamp_ns > 5e9
    with pytest.raises(Refused, match=f'{message}.*voids the zero'):
        bench.loop.arm()
    bench.loop.zero()
    bench.loop.arm()
    assert bench.hold(1.0, 5, until=lambda: bench.board.effort == 1 and bench.loop.state is State.RUNNING)


@pytest.mark.parametrize(
    ('rig', 'mishap', 'message'),
    [(BENCH, Mishap.EMERGENCY_STOP, 'emergency stop'), (CART, Mishap.END_SWITCH, 'end switch')],
)
def test_a_switch_latches_and_keeps_the_zero(rig, mishap, message):
    bench = driving(rig)
    bench.board.mishaps.add(mishap)
    assert message in tripped(bench, 0.05)
    with pytest.raises(Refused, match=message):
        bench.loop.arm()
    bench.board.mishaps.clear()
    assert not bench.hold(1.0, 2.5, until=lambda: bench.board.enabled)
    bench.loop.arm()
    assert bench.hold(1.0, 5, until=lambda: bench.board.effort == 1)


def test_a_driver_that_freezes_finds_the_motor_off_and_stays_disarmed():
    bench = driving()
    bench.wire.sleep(0.12)
    assert not bench.board.enabled
    bench.wire.sleep(1)
    assert 'timed out' in tripped(bench, 0.05)
    assert bench.plant.drive.zeroed


def test_arming_is_retried_when_too_slow_and_given_up_when_unheard():
    bench = Bench(BENCH)
    bench.loop.stop()
    bench.run(0.02)
    bench.loop.arm()
    bench.wire.sleep(0.15)
    assert bench.hold(1.0, 1, until=lambda: bench.board.effort == 1)
    bench.loop.stop()
    bench.run(0.02)
    bench.wire.write = lambda data: None
    bench.loop.arm()
    assert 'did not arm' in tripped(bench, 1.1)


def test_the_first_arming_is_given_up_too_when_unheard():
    bench = Bench(BENCH, arm=False)
    bench.wire.write = lambda data: None
    bench.loop.arm()
    assert 'did not arm' in tripped(bench, 2)


def test_a_lost_disarm_is_repeated():
    bench = driving()
    bench.loop.stop()
    bench.wire.to_board = b''
    bench.run(0.025)
    assert not bench.board.enabled


def test_lost_frames_neither_trip_nor_shift_the_period():
    bench, seen = driving(mishaps=[(Mishap.NOISE, None)]), []
    bench.run(6, lambda observation: (seen.append(observation), bench.command(observation, 0.0)))
    assert bench.loop.gate.armed
    assert bench.plant.health()['lost_frames'] > 10
    assert seen[-1].stamp_ns - seen[0].stamp_ns == pytest.approx((len(seen) - 1) * 2e8, abs=2e7)


@pytest.mark.parametrize(
    'field',
    [{'boot_id': 7}, {'sequence': 9999}, {'time_us': 5}, {'counts': (0, 2**20, 0)}, {'duty': 999}, {'lost_counts': 3}],
)
def test_one_implausible_state_is_dropped(field):
    bench, forgeries = driving(), [field]
    errors = bench.plant.health()['link_errors']
    forge(bench, lambda state: replace(state, **forgeries.pop()) if forgeries else state)
    bench.hold(1.0, 0.3)
    assert (bench.loop.gate.armed, bench.plant.health()['link_errors']) == (True, errors + 1)
    assert bench.loop.frame.positions == pytest.approx(bench.board.rig.positions, abs=0.1)


def test_a_jump_that_lasts_voids_the_zero():
    bench = driving()
    forge(bench, lambda state: replace(state, counts=(2**20, 0, 0)))
    assert 'jumped' in tripped(bench, 0.05)


@pytest.mark.parametrize(
    ('rig', 'mishap', 'joint'),
    [
        (BENCH, Mishap.JAM, 'elbow'),
        (BENCH, Mishap.FROZEN_ENCODER, 'elbow'),
        (BENCH, Mishap.FROZEN_PASSIVE_ENCODER, 'shoulder'),
        (CART, Mishap.JAM, 'cart'),
        (CART, Mishap.FROZEN_ENCODER, 'cart'),
        (CART, Mishap.FROZEN_PASSIVE_ENCODER, 'short_pole'),
    ],
)
def test_a_stall_or_a_frozen_encoder_trips(rig, mishap, joint):
    bench = Bench(rig, mishaps=[(mishap, 0)])
    assert f'{joint} stands still' in tripped(bench, 1.5, rig.max_effort)


def test_a_jam_trips_under_alternating_torque():
    bench = Bench(BENCH, mishaps=[(Mishap.JAM, 0)])
    bench.play(rule_agent(BENCH, 'random'), seconds=3)
    assert 'elbow stands still' in bench.loop.gate.fault


@pytest.mark.parametrize('zero_error', [-0.12, 0.12])
def test_a_link_held_still_by_gravity_is_no_stall(zero_error):
    bench = Bench(BENCH, arm=False)
    bench.plant._offsets[0] += zero_error
    bench.loop.arm()
    bench.hold(1.0, 12)
    assert (bench.loop.state, bench.loop.frame.velocities) == (State.RUNNING, [0, 0])


def test_sustained_effort_trips_when_the_motor_would_overheat_and_arming_does_not_cool_it():
    bench = driving(changed_rig('acrobot_bench', {'hardware.motor.rated_current': 1.0}))
    started, warmth = bench.now, bench.plant.heat.mean_squared_current
    assert 'overheat' in tripped(bench, 5)
    assert bench.now - started == pytest.approx(10 * math.log((4 - warmth) / 3), abs=0.05)
    bench.loop.arm()
    bench.plant.ready = lambda frame: True
    assert 'overheat' in tripped(bench, 0.6)


def test_a_wall_clock_that_jumps_does_not_move_the_stamps_by_which_the_motor_cools():
    bench = driving()
    before_ns = bench.loop.frame.time_ns
    bench.wire.time_ns = lambda: before_ns + 3600 * 10**9
    bench.board.mishaps.add(Mishap.REBOOT)
    bench.run(1)
    assert bench.loop.frame.time_ns - before_ns == pytest.approx(1e9, rel=0.05)


@pytest.mark.parametrize('seed', range(4))
def test_each_cart_episode_needs_an_arm_with_the_poles_up(seed):
    bench = Bench(CART, seed=seed)
    bench.play(rule_agent(CART, 'random', seed))
    for episode in (1, 2):
        with pytest.raises(Refused, match=r'poles within 1\.7°'):
            bench.loop.arm()
        assert bench.run(3, until=lambda: not bench.plant.obstacle)
        assert not bench.hold(4.0, 0.5, until=lambda: bench.board.enabled)
        bench.loop.arm()
        bench.run(0.5)
        assert (bench.loop.observation.place, bench.board.enabled) == ((episode, 0, False), False)
        assert bench.loop.observation.reading == pytest.approx([0] * 6, abs=0.03)
        assert len(bench.play(rule_agent(CART, 'random', seed))) == 1
        assert (bench.loop.state, bench.loop.gate.fault) == (State.DISARMED, '')


def test_poles_that_were_upright_only_by_the_old_zero_do_not_start_an_episode():
    bench = Bench(CART, zero=False, arm=False)
    bench.plant._offsets = [0.0, 0.0, 0.0]
    bench.run(3)
    bench.loop.zero()
    bench.loop.arm()
    bench.hold(0.0, 2.5)
    assert bench.loop.state is State.SETTLING


def test_a_carts_first_arming_needs_hanging_poles():
    bench = Bench(CART, arm=False)
    bench.plant._offsets = [0.0, 0.0, 0.0]
    with pytest.raises(Refused, match='short_pole is not hanging'):
        bench.loop.arm()


def test_dropping_the_poles_voids_the_arm():
    bench = Bench(CART)
    bench.board._hand = None
    assert bench.run(2, until=lambda: bench.loop.state is State.DISARMED)
    assert not bench.loop.gate.fault


def test_an_emergency_stop_latches_while_the_cart_waits():
    bench = Bench(CART)
    bench.board.mishaps.add(Mishap.EMERGENCY_STOP)
    assert bench.run(0.05, until=lambda: 'emergency stop' in bench.loop.gate.fault)
