"""What the gate and the loop promise, asked of the simulated plant, and of the real one with each drive."""

import math
from unittest.mock import patch

import pytest

from cvrl_ros.control.loop import ControlLoop, State
from cvrl_ros.control.observation import Place
from cvrl_ros.control.plant import Refused
from cvrl_ros.control.simulated_plant import SimulatedPlant
from cvrl_ros.rigs.loading import read_rig
from cvrl_ros.simulation.purposes import Purpose
from hardware.bench import Bench
from rig_builders import changed_rig

BENCH = read_rig('acrobot_bench')
# So heavy and smooth that a joint keeps the position and speed it is given.
FLYWHEEL = changed_rig(
    'acrobot_bench',
    {
        'gravity': 1e-06,
        'hardware.stall_time': 10,
        'joints.elbow.centre_of_mass': 0,
        **{f'joints.{joint}.inertia': 1000 for joint in BENCH.joint_names},
    },
)


class Harness:
    """An armed loop that offers step 0."""

    def begin(self):
        while self.loop.state is not State.READY or not self.loop.observation.place:
            self.answer(0.0)
            self.period()

    def period(self):
        seen = self.loop.observation
        while self.loop.observation is seen:
            self.frame()

    def answer(self, effort):
        observation = self.loop.observation
        return bool(observation) and self.loop.command(observation.stamp_ns, observation.place, effort)

    def effort_after(self, frames=2):
        for _ in range(frames):
            self.frame()
        return self.effort


class Simulated(Harness):
    def __init__(self, rig):
        plant = SimulatedPlant(rig, 0, Purpose.EVALUATION, realtime=False)
        self.loop, self._block = ControlLoop(rig, plant), plant._simulation.blocks[0]
        self.positions, self.velocities = self._block['position'][:, 0], self._block['velocity'][:, 0]
        self.loop.arm()
        self.begin()

    def frame(self):
        self.loop.tick()

    @property
    def effort(self):
        return self.loop.frame.effort


class Serial(Harness):
    def __init__(self, rig):
        if rig.gravity == FLYWHEEL.gravity:
            # No real rig is like it, and the sweeps move it as no model would.
            with patch('cvrl_ros.hardware.serial_plant.require_drivable'):
                self._bench = Bench(rig, arm=False)
            self._prove_watchdog()
            motion = self._bench.plant.motion
            motion.passed, motion.watch = True, lambda frame: None
            self._bench.loop.arm()
        else:
            self._bench = Bench(rig)
        self.loop, rig = self._bench.loop, self._bench.board.rig
        self.positions, self.velocities = rig.positions, rig.velocities
        self.begin()

    def _prove_watchdog(self):
        bench = self._bench
        if not bench.plant.drive.watchdog_proven:
            bench.loop.arm()
            assert bench.hold(0.0, 1, until=lambda: bench.plant.drive.watchdog_proven)
            bench.loop.stop()

    def frame(self):
        seen = self.loop.frame
        assert self._bench.run(1, until=lambda: self.loop.frame is not seen)

    @property
    def effort(self):
        return self._bench.board.effort


class Moteus(Serial):
    hardware = read_rig('acrobot_moteus').hardware

    def __init__(self, rig):
        hardware = self.hardware.model_copy(update={'stall_time': rig.hardware.stall_time})
        super().__init__(rig.model_copy(update={'hardware': hardware}))


class CubeMars(Moteus):
    hardware = read_rig('acrobot_cubemars').hardware

    @property
    def effort(self):
        """Its torque comes in steps of 0.006 N·m."""
        return round(super().effort, 2)


@pytest.fixture(params=[Simulated, Serial, Moteus, CubeMars])
def make(request):
    return request.param


@pytest.fixture
def rig(make):
    return make(BENCH)


@pytest.mark.parametrize('effort', [0.5, -1.0, 1.001, -1.5, 1e300])
def test_effort_is_clamped(rig, effort):
    assert rig.answer(effort)
    assert rig.effort_after() == pytest.approx(max(-1, min(effort, 1)))
    assert rig.loop.gate.counts['clamped_commands'] == (abs(effort) > 1)


@pytest.mark.parametrize('effort', [math.nan, math.inf, -math.inf])
def test_an_effort_that_is_not_finite_is_rejected(rig, effort):
    assert not rig.answer(effort)
    assert (rig.effort_after(), rig.loop.gate.counts['rejected_commands']) == (0, 1)


def test_only_the_latest_observation_can_be_answered(rig):
    rig.answer(0.0)
    old = rig.loop.observation
    rig.period()
    stamp_ns, place, _ = rig.loop.observation
    headers = [old[:2], (0, place), (stamp_ns + 1, place), (stamp_ns, Place(7, place.step)), (stamp_ns, None)]
    assert not any(rig.loop.command(*header, 1.0) for header in headers)
    assert (rig.effort_after(), rig.loop.gate.counts['late_commands']) == (0, 1)
    assert rig.answer(1.0)


def test_observations_come_once_a_period_and_count_the_steps(rig):
    observations = []
    for _ in range(5):
        observations.append(rig.loop.observation)
        rig.answer(0.0)
        rig.period()
    assert [each.place for each in observations] == [Place(0, step) for step in range(5)]
    assert observations[-1].stamp_ns - observations[0].stamp_ns == 800_000_000


def test_a_silent_agent_loses_torque_within_two_periods_and_then_trips(rig):
    rig.answer(1.0)
    assert rig.effort_after(25) == 1
    assert rig.effort_after(10) == 0
    rig.effort_after(130)
    assert 'agent stopped answering' in rig.loop.gate.fault


def test_an_agent_that_is_always_too_slow_to_start_an_episode_trips(rig):
    for _ in range(55):
        old = rig.loop.observation
        rig.period()
        rig.loop.command(old.stamp_ns, old.place, 1.0)
    assert 'too slow' in rig.loop.gate.fault


def test_an_agent_that_catches_up_before_an_episode_does_not_trip(rig):
    backlog = []
    for _ in range(55):
        backlog.append(rig.loop.observation)
        rig.period()
    assert not any(rig.loop.command(old.stamp_ns, old.place, 1.0) for old in backlog)
    assert rig.answer(1.0)


def test_two_different_answers_trip(rig):
    assert rig.answer(1.0)
    assert not rig.answer(1.0)
    assert rig.loop.gate.armed
    rig.answer(-1.0)
    assert 'second agent' in rig.loop.gate.fault
    assert rig.effort_after() == 0


def test_stop_cuts_torque_until_armed_again(rig):
    rig.answer(1.0)
    rig.effort_after()
    with pytest.raises(Refused, match='armed'):
        rig.loop.zero()
    rig.loop.stop()
    rig.period()
    assert not rig.answer(1.0)
    assert (rig.effort_after(), rig.loop.observation.place, rig.loop.gate.fault) == (0, None, '')
    with pytest.raises(Refused, match='disarmed'):
        rig.loop.reset()
    rig.loop.arm()
    rig.begin()
    assert rig.loop.observation.place == Place(1, 0)


@pytest.mark.parametrize('sign', [1, -1])
@pytest.mark.parametrize('joint', [0, 1])
@pytest.mark.parametrize('quantity', ['position', 'speed'])
def test_sweeping_past_a_soft_limit_ends_the_episode(make, quantity, joint, sign):
    rig, limit = make(FLYWHEEL), getattr(FLYWHEEL.joint_list[joint].soft_limit, quantity)
    rig.answer(0.0)
    for value in sweep(rig, quantity, joint, sign, limit):
        if rig.loop.state is not State.RUNNING:
            break
        assert value < limit * 1.02
    assert (rig.loop.state, value) == (State.LIMITED, pytest.approx(limit, rel=0.03))
    rig.velocities[joint] = 0
    rig.period()
    assert (rig.loop.observation.place.limited, rig.loop.gate.fault) == (True, '')
    assert not rig.answer(1.0)


@pytest.mark.parametrize('sign', [1, -1])
@pytest.mark.parametrize('joint', [0, 1])
@pytest.mark.parametrize('quantity', ['position', 'speed'])
def test_sweeping_past_a_hard_limit_trips_and_latches(make, quantity, joint, sign):
    rig, limit = make(FLYWHEEL), getattr(FLYWHEEL.joint_list[joint].hard_limit, quantity)
    rig.loop.plant.brake = lambda frame: 1.0  # The simulator's own brake is ideal, and would end the sweep.
    rig.answer(1.0)
    for value in sweep(rig, quantity, joint, sign, limit):
        if not rig.loop.gate.armed:
            break
        assert value < limit * 1.02
    assert value == pytest.approx(limit, rel=0.03)
    fault = rig.loop.gate.fault
    assert f'{FLYWHEEL.joint_names[joint]} passed its hard limit' in fault
    rig.velocities[joint] = 0
    rig.period()
    rig.loop.stop()
    assert not rig.answer(1.0)
    assert (rig.effort_after(), rig.loop.gate.fault) == (0, fault)


def sweep(rig, quantity, joint, sign, limit):
    """Takes a joint to 10 % past a limit, frame by frame, keeping the other quantity well inside its own."""
    if quantity == 'position':
        rig.velocities[joint] = sign * 8.0
        while abs(rig.positions[joint]) < 1.1 * limit:
            rig.frame()
            rig.loop.gate.keep_alive()
            yield abs(rig.loop.frame.positions[joint])
    else:
        for percent in range(94, 110, 2):
            rig.velocities[joint] = sign * limit * percent / 100
            rig.frame()
            yield abs(rig.loop.frame.velocities[joint])


@pytest.mark.parametrize('make', [Simulated, Serial])
def test_the_track_limit_allows_for_the_stopping_distance(make):
    rig = make(read_rig('cartpole_5hz'))
    rig.answer(0.0)
    rig.effort_after()
    rig.velocities[0] = 4.0  # Stops in 3.5 m, and the soft limit is at 4.
    while rig.loop.state is State.RUNNING:
        rig.frame()
        rig.loop.gate.keep_alive()
    assert rig.loop.state is State.LIMITED
    assert 0.4 < rig.loop.frame.positions[0] < 0.7
