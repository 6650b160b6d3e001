"""What `Drive` promises, asked of every drive against its virtual device, on simulated time."""

import pytest

from cvrl_ros.control.plant import PlantFault
from cvrl_ros.errors import BadInput
from cvrl_ros.hardware.drive import drive_for
from cvrl_ros.hardware.virtual.device import device_for
from cvrl_ros.hardware.virtual.mishaps import Mishap
from cvrl_ros.rigs.hardware import DRIVES
from hardware.bench import SERVO_RIGS, Wire
from rig_builders import changed_rig

DEVICES = {'arduino': ('acrobot_bench', {}), **SERVO_RIGS['moteus'], **SERVO_RIGS['cubemars']}


class Connected:
    def __init__(self, name):
        self.rig = changed_rig(*DEVICES[name])
        self.device = device_for(self.rig)(self.rig, step_us=2500)
        self.wire = Wire(self.device)
        self.drive = drive_for(self.rig)(self.rig, self.wire, self.wire)
        assert self.drive.trouble
        self.answer(0.0, 1.0)
        assert not self.drive.trouble

    def answer(self, effort, seconds):
        """Returns the samples."""
        samples, until = [], self.wire.monotonic() + seconds
        while self.wire.monotonic() < until:
            if sample := self.drive.poll():
                samples.append(sample)
                self.drive.output(effort if self.drive.watchdog_proven else self.drive.proof_effort())
            else:
                self.wire.sleep(self.drive.seconds_until_sample())
        return samples

    def push(self, effort=0.5, **options):
        self.drive.accept_zero()
        self.drive.arm(**options)
        while not self.drive.watchdog_proven:
            self.answer(0.0, 0.01)
        samples = self.answer(effort, 0.2)
        assert (self.drive.live, self.drive.off) == (True, False)
        return samples


@pytest.fixture(params=DEVICES)
def host(request):
    connected = Connected(request.param)
    yield connected
    connected.drive.close()


def test_every_drive_is_asked():
    assert {changed_rig(*device).hardware.drive for device in DEVICES.values()} == set(DRIVES)


def test_an_unknown_drive_is_refused():
    with pytest.raises(BadInput, match=r'hardware\.drive: there is no drive `odrive`; choose one of: arduino'):
        changed_rig('acrobot_bench', {'hardware.drive': 'odrive'})


def test_it_gives_no_torque_until_armed(host):
    host.drive.accept_zero()
    host.answer(0.5, 0.2)
    assert (host.device.effort, host.drive.live, host.drive.off) == (0, False, True)


@pytest.mark.parametrize('effort', [0.5, -0.5])
def test_efforts_and_samples_are_in_si_units(host, effort):
    before, last = host.push(effort)[-2:]
    assert (host.device.effort, last.effort) == pytest.approx((effort, effort), abs=0.01)
    assert last.travels == pytest.approx(host.device.rig.positions, abs=0.03)
    assert last.velocities == pytest.approx(host.device.rig.velocities, abs=0.5)
    assert (last.time_ns - before.time_ns) * 1e-9 == pytest.approx(host.rig.period / host.drive.frames_per_period)


@pytest.mark.parametrize('gently', [False, True])
def test_it_bounds_the_effort(host, gently):
    host.push(1.9 * host.rig.max_effort, gently=gently)
    assert host.device.effort == pytest.approx(host.rig.max_effort, rel=0.01)


def test_the_device_cuts_the_torque_by_itself_and_stays_off(host):
    host.push()
    host.wire.sleep(0.1 + host.rig.delay + 0.005)
    assert host.device.effort == 0
    with pytest.raises(PlantFault):
        host.answer(0.5, 0.1)
    host.answer(0.5, 0.2)
    assert (host.device.effort, host.drive.off) == (0, True)


def test_it_disarms_and_confirms_that(host):
    host.push()
    host.drive.disarm()
    host.answer(0.5, 0.03)
    assert (host.device.effort, host.drive.off, host.drive.zeroed) == (0, True, True)


@pytest.mark.parametrize('mishap', [Mishap.REBOOT, Mishap.UNPLUG])
def test_losing_the_position_trips_and_voids_the_zero(host, mishap):
    host.push()
    host.device.mishaps.add(mishap)
    with pytest.raises(PlantFault):
        host.answer(0.5, 1.0)
    host.drive.disarm()
    assert not host.drive.zeroed
    assert host.drive.zero_lost_by
