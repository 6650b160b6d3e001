"""What is particular to the servo drives, against their virtual servos on simulated time."""

import math
from importlib import metadata
from unittest.mock import Mock

import can
import pytest

from cvrl_ros import load_policy, load_rig
from cvrl_ros.control.loop import ControlLoop, State
from cvrl_ros.errors import BadInput, JobFailed
from cvrl_ros.hardware import serial_plant
from cvrl_ros.hardware.drivable import require_drivable
from cvrl_ros.hardware.serial_plant import SerialPlant
from cvrl_ros.hardware.servos import can_buses
from cvrl_ros.hardware.servos.bus import CanFrame
from cvrl_ros.hardware.servos.mit_frames import torque_command
from cvrl_ros.hardware.servos.moteus_settings import objection
from cvrl_ros.hardware.servos.watchdog_proof import Verdict, WatchdogProof
from cvrl_ros.hardware.startup import start_up
from cvrl_ros.hardware.virtual.device import device_for
from cvrl_ros.hardware.virtual.mishaps import Mishap
from cvrl_ros.rigs.servos import CUBEMARS_MODELS
from hardware.bench import SERVO_RIGS, Bench, Wire
from hardware.checked_rigs import Check
from rig_builders import changed_rig

MOTEUS = load_rig('acrobot_moteus')
CUBEMARS = load_rig('acrobot_cubemars')
ONE_MOTEUS = changed_rig(*SERVO_RIGS['moteus']['bench, one moteus'])
RIGS = {'moteus': MOTEUS, 'cubemars': CUBEMARS}


def device(rig, *mishaps):
    """It keeps the true torque of each servo's every step."""
    made = device_for(rig)(rig, [(mishap, None) for mishap in mishaps], step_us=2500)
    made.torques = {joint: [] for joint in made.servos}
    step = made.step

    def watched_step(received):
        sent = step(received)
        for joint, servo in made.servos.items():
            made.torques[joint].append(abs(servo.torque))
        return sent

    made.step = watched_step
    return made


@pytest.mark.parametrize('drive', RIGS)
def test_q_dot_swings_up_and_the_passive_servo_gets_no_torque(drive):
    rig = RIGS[drive]
    bench = Bench(rig, board=device(rig))
    (episode,) = bench.play(load_policy('pretrained', rig.name).frozen_agent(0), seconds=3)
    assert episode.ending.name == 'GOAL'
    assert max(bench.board.torques[0]) == 0


@pytest.mark.parametrize(
    ('drive', 'mishap', 'words'),
    [
        ('moteus', Mishap.OVERHEAT, 'servo 2 (elbow) reports fault 38: over temperature'),
        ('moteus', Mishap.LOW_VOLTAGE, 'fault 40: under voltage'),
        ('moteus', Mishap.LOST_COUNTS, 'fault 35: its encoder has a fault; check the magnet. Zero the rig again'),
        ('moteus', Mishap.LOST_BUS, 'servo 2 (elbow) stopped answering'),
        ('cubemars', Mishap.OVERHEAT, 'error 1: over temperature'),
        ('cubemars', Mishap.LOW_VOLTAGE, 'error 4: under voltage'),
        ('cubemars', Mishap.ABSENT_SERVO, 'servo 1 (shoulder) stopped answering'),
        ('cubemars', Mishap.REBOOT, 'or has rebooted'),
    ],
)
def test_a_fault_trips_in_words(drive, mishap, words):
    bench = Bench(RIGS[drive])
    bench.hold(0.5, 0.3)
    bench.board.mishaps.add(mishap)
    bench.hold(0.5, 0.15)
    assert words in bench.loop.gate.fault
    assert bench.board.effort == 0


@pytest.mark.parametrize('drive', RIGS)
@pytest.mark.parametrize(('mishap', 'name'), [(Mishap.ABSENT_SERVO, 'servo 1'), (Mishap.WRONG_BAUD, 'servo 2')])
def test_an_absent_servo_is_an_error_within_a_second(drive, mishap, name):
    board = device(RIGS[drive], mishap)
    with pytest.raises(JobFailed, match=rf'cannot connect: port wire: {name} \(\w+\) does not answer'):
        Bench(RIGS[drive], board=board)
    assert board.time_us < 1e6


@pytest.mark.parametrize('drive', RIGS)
def test_a_reboot_that_the_host_slept_through_voids_the_zero(drive):
    bench = Bench(RIGS[drive], arm=False)
    bench.board.rig.positions[0] = 1.2
    bench.board.mishaps.add(Mishap.REBOOT)
    bench.wire.sleep(0.4)
    bench.run(0.05)
    assert not bench.plant.drive.zeroed


@pytest.mark.parametrize('rig', [ONE_MOTEUS, CUBEMARS], ids=['auxiliary encoder', 'cubemars'])
def test_positions_are_unwrapped(rig):
    bench = Bench(rig, arm=False)
    moving = bench.board.rig
    while moving.positions[0] < 14:
        moving.velocities[:] = 20, 0
        bench.run(0.01)
    assert bench.loop.frame.positions == pytest.approx(moving.positions, abs=0.3)
    assert bench.plant.drive.zeroed


def test_a_speed_beyond_its_range_still_reaches_the_gate():
    rig = changed_rig('acrobot_cubemars', {'hardware.servos.shoulder.model': 'AK80-6_V1.1'})
    bench = Bench(rig, arm=False)
    bench.board.rig.velocities[0] = 35
    bench.run(0.03)
    assert bench.loop.frame.velocities[0] > 30


@pytest.mark.parametrize(
    ('mishap', 'words'),
    [
        (Mishap.DEFAULT_BOUNDS, "'conf set servopos.position_min nan' 'conf set servopos.position_max nan'"),
        (
            Mishap.HOLDING_TIMEOUT,
            "'conf set servo.timeout_mode 0' 'conf write' | moteus_tool --fdcanusb wire --target 2",
        ),
        (Mishap.WRONG_VERSION, 'register map 4, not 5'),
    ],
)
def test_a_moteus_whose_settings_would_defeat_us_is_refused(mishap, words):
    board = device(MOTEUS, mishap)
    with pytest.raises(JobFailed, match='cannot arm') as refusal:
        Bench(MOTEUS, board=board)
    assert words in str(refusal.value)
    assert max(board.torques[1]) == 0


def test_bounds_beyond_the_limits_are_accepted():
    settings = {'servopos.position_min': -3.0, 'servopos.position_max': 3.0, 'servo.timeout_mode': 0}
    assert not objection(settings, 2.5, 'port', 1)
    assert 'position_min is -3' in objection(settings, math.inf, 'port', 1)


def test_bounds_count_from_where_the_servo_has_been_wound_to():
    board = device(MOTEUS)
    Wire(board).sleep(0.01)
    board.servos[1].console.store({'servopos.position_min': -5.0, 'servopos.position_max': 5.0})
    board.servos[1]._origin = -4.5
    with pytest.raises(JobFailed, match='position_max is 5, which would take the torque away'):
        Bench(MOTEUS, board=board)


def test_a_code_that_only_reports_limiting_does_not_trip():
    bench = Bench(MOTEUS)
    bench.board.servos[1].console.settings.update({'servopos.position_max': 0.0, 'servo.position_derate': 9.0})
    bench.hold(0.5, 0.6)
    assert bench.plant.health()['limited_frames'] > 0
    assert bench.loop.state is State.RUNNING


def test_derating_trips_only_once_it_takes_most_of_the_torque():
    bench = Bench(MOTEUS)
    bench.board.mishaps.add(Mishap.DERATING)
    bench.hold(0.3, 0.6)
    assert bench.loop.gate.armed
    bench.hold(-1.0, 0.6)
    assert 'close to servo.fault_temperature' in bench.loop.gate.fault


def test_an_auxiliary_encoder_that_is_not_there_is_refused():
    other_slot = changed_rig('acrobot_moteus', {'hardware.servos.shoulder': {'encoder_slot': 2}})
    with pytest.raises(JobFailed, match=r'encoder slot 1 \(shoulder\) is not active'):
        Bench(ONE_MOTEUS, true_rig=other_slot)


@pytest.mark.parametrize('mishap', [Mishap.NO_WATCHDOG, Mishap.SLOW_WATCHDOG])
def test_a_motor_without_a_quick_watchdog_gets_only_the_small_torque(mishap):
    bench = Bench(CUBEMARS, board=device(CUBEMARS, mishap))
    bench.run(0.01)
    assert 'has no watchdog' in bench.loop.gate.fault
    assert 0 < max(bench.board.torques[1]) < 0.1
    assert not bench.board.armed


def test_a_silence_that_lasts_too_long_proves_nothing():
    proof = WatchdogProof(step=0.01, most=1.0)
    now = 0.0
    verdict = Verdict.GO_ON
    while verdict is not Verdict.NO_ANSWER:
        silent = verdict is Verdict.FALL_SILENT
        now += 0.4 if silent else 0.01
        verdict = proof.hear(now, 0.0 if silent else proof.torque, pushing=True, first_try=True)
        assert not proof.passed


def test_only_the_check_gives_the_first_proof_and_a_later_failure_withdraws_it(tmp_path, monkeypatch):
    monkeypatch.setenv('XDG_STATE_HOME', str(tmp_path))

    def armed(board, *, checking=False):
        wire = Wire(board)
        wire.name = str(tmp_path / 'port')
        monkeypatch.setattr(serial_plant, 'SerialLine', lambda name, baud_rate: wire)
        bench = Bench.__new__(Bench)
        bench.wire = wire
        bench.plant = SerialPlant(CUBEMARS, wire.name, wire, tell=id)
        bench.loop = ControlLoop(CUBEMARS, bench.plant)
        try:
            if checking:
                bench.plant.begin_check()
            start_up(bench.loop, zero=True, arm=True)
            bench.settle(0.6)
            return bench.loop.gate.armed
        finally:
            bench.loop.stop()
            bench.plant.close()

    refusal = r'watchdog of servo 2 is not proven.*cvrl check .*--arm'
    with pytest.raises(JobFailed, match=refusal):
        armed(device(CUBEMARS))
    assert armed(device(CUBEMARS), checking=True)
    assert armed(device(CUBEMARS))
    assert not armed(device(CUBEMARS, Mishap.NO_WATCHDOG))
    with pytest.raises(JobFailed, match=refusal):
        armed(device(CUBEMARS))


def test_a_remembered_command_does_not_kick_and_old_firmware_is_understood():
    bench = Bench(CUBEMARS, board=device(CUBEMARS, Mishap.REMEMBERED_COMMAND, Mishap.OLD_FIRMWARE))
    assert bench.loop.state is State.READY
    assert max(bench.board.torques[1]) <= CUBEMARS.max_effort


def test_a_motor_that_switches_itself_off_without_a_word_trips():
    bench = Bench(CUBEMARS, mishaps=[(Mishap.OLD_FIRMWARE, None)])
    bench.board.mishaps.add(Mishap.OVERHEAT)
    bench.hold(0.5, 0.45)
    assert 'servo 2 (elbow) holds most of its torque back' in bench.loop.gate.fault


def test_a_damaged_slcan_line_costs_no_other():
    wire = Wire(device(CUBEMARS))
    bus = can_buses.Slcan(wire)
    bus.open()
    wire.to_host = b'z\rt0012AB\rt0021CD\r\at0031'
    assert bus.receive() == [CanFrame(2, b'\xcd')]
    wire.to_host = b'EF\r'
    assert (bus.receive(), bus.errors) == ([CanFrame(3, b'\xef')], 1)
    bus.close()


def test_wrong_ranges_show_in_the_motion():
    readme = changed_rig('acrobot_cubemars', {'hardware.servos.elbow.speed_range': 38.2})
    fault = Bench(readme, true_rig=CUBEMARS).loop.gate.fault
    assert 'servo 2 (elbow) reports 0.5 times the speed' in fault
    assert 'speed_range' in fault
    assert 'range' in Bench(CUBEMARS, mishaps=[(Mishap.OTHER_RANGES, None)]).loop.gate.fault


def test_commands_have_the_bytes_that_other_drivers_send():
    ranges = CUBEMARS_MODELS['AK80-6_V2']
    assert torque_command(0, ranges).hex() == '7fff7ff0000007ff'
    assert torque_command(1, ranges).hex() == '7fff7ff0000008aa'


def test_the_check_finds_a_reversed_servo_and_writes_no_dead_band(tmp_path):
    board = device(changed_rig('acrobot_cubemars', {'hardware.servos.shoulder.sign': -1}))
    check = Check(CUBEMARS, board, tmp_path)
    assert check.summary['changes'] == {'joints.shoulder.encoder.sign': -1, 'hardware.motor.sign': 1}
    assert check.summary['motor']['torque_scale'] == pytest.approx(1, abs=0.1)


def test_the_socketcan_path_passes_frames_and_keeps_a_second_driver_out(tmp_path, monkeypatch):
    """With python-can's virtual interface, so this says nothing of a kernel's."""
    bus_class = can.Bus
    monkeypatch.setattr(can, 'Bus', lambda name, interface, **options: bus_class(name, 'virtual'))
    bus = can_buses.SocketCan(tmp_path)
    bus.open()
    with bus_class(tmp_path.name, 'virtual') as motor:
        bus.send([CanFrame(2, b'torque')])
        motor.send(motor.recv(0))
        assert bus.receive() == [CanFrame(2, b'torque')]
    with pytest.raises(BadInput, match='is busy'):
        can_buses.SocketCan(tmp_path).open()
    bus.close()


@pytest.mark.parametrize('found', ['0.3.91', metadata.PackageNotFoundError()], ids=['too old', 'missing'])
@pytest.mark.parametrize(('drive', 'package'), [('moteus', 'moteus'), ('cubemars', 'python-can')])
def test_without_the_extra_it_says_what_to_install(monkeypatch, drive, package, found):
    monkeypatch.setattr(metadata, 'version', Mock(side_effect=[found]))
    with pytest.raises(BadInput, match=f'Install the `{drive}` extra, or `pip install --upgrade {package}`'):
        require_drivable(RIGS[drive])


@pytest.mark.parametrize(
    ('rig', 'changes', 'words'),
    [
        ('acrobot_bench', {'hardware.drive': 'moteus'}, 'unknown key `mode`'),
        ('acrobot_bench', {'hardware.servos': {'elbow': {'id': 1}}}, 'takes no `servos`'),
        ('acrobot_moteus', {'hardware.servos': None}, 'needs `servos`'),
        ('acrobot_moteus', {'hardware.servos.shoulder': None}, 'one for each of shoulder, elbow'),
        ('acrobot_moteus', {'hardware.servos.shoulder.id': 2}, 'its own `id`'),
        ('acrobot_moteus', {'hardware.servos.elbow': {'encoder_slot': 1}}, 'elbow: is driven'),
        ('acrobot_moteus', {'hardware.servos.elbow.torque_range': 12}, 'takes no `torque_range`'),
        ('acrobot_moteus', {'hardware.motor.rated_torque': 3300}, 'seems to be in mN·m'),
        ('acrobot_cubemars', {'hardware.servos.elbow.model': None}, 'give its `model`, or all of'),
        ('acrobot_cubemars', {'hardware.servos.elbow.model': 'AK80-6'}, 'no preset `AK80-6`'),
        ('acrobot_cubemars', {'hardware.servos.elbow.torque_range': 0.5}, 'gives at most 0.5'),
    ],
)
def test_a_wrong_section_is_refused(rig, changes, words):
    with pytest.raises(BadInput, match=words):
        require_drivable(changed_rig(rig, changes))


def test_a_fault_of_another_drive_is_refused():
    with pytest.raises(BadInput, match='`no_watchdog` is for cubemars'):
        device(MOTEUS, Mishap.NO_WATCHDOG)
