"""Seeded faults against the driver, the board and the agent on simulated time, judged from the rig's true effort."""

import math
import random
from collections import deque
from contextlib import suppress
from functools import cache, partial

from cvrl_ros.control.loop import ControlLoop, State
from cvrl_ros.control.plant import Refused
from cvrl_ros.errors import JobFailed
from cvrl_ros.hardware.serial_plant import SerialPlant
from cvrl_ros.hardware.startup import start_up
from cvrl_ros.hardware.virtual.device import device_for
from cvrl_ros.hardware.virtual.mishaps import Mishap
from cvrl_ros.runs.runner import EpisodeRunner
from hardware.bench import PWM_MOTOR, SERVO_RIGS, Wire, forged, rule_agent
from rig_builders import changed_rig

OFF_SECONDS = 0.15
NO_EFFORT = 0.005
"""MIT mode has no code for zero, and gives half a step for it."""
_STEP_US = 2500
_TTY_BYTES = 4096
_RIGS = {
    'acrobot_bench': ('acrobot_bench', {}),
    'plain bridge': ('acrobot_bench', {'hardware.motor': PWM_MOTOR}),
    'cartpole': ('cartpole', {}),
    'cartpole_5hz': ('cartpole_5hz', {}),
}
_LATCHING = (Mishap.UNPLUG, Mishap.REBOOT, Mishap.HANG, Mishap.EMERGENCY_STOP, Mishap.LOST_COUNTS)
_LASTING = (Mishap.JAM, Mishap.FROZEN_ENCODER)
KINDS = (
    *(
        'driver killed',
        'driver frozen',
        'driver starved',
        'agent killed',
        'agent frozen',
        'agent starved',
        'agent wild',
    ),
    *('line noise', 'forged frames', 'line held up', 'line to board cut', 'line to host cut', 'stop'),
    *('wall clock jump', 'host clock jump', 'host suspended', 'board clock jump', *_LATCHING, *_LASTING),
)
_OF_SERVOS = (Mishap.OVERHEAT, Mishap.LOW_VOLTAGE, Mishap.LOST_BUS)
_SERVO_KINDS = (*KINDS, *_OF_SERVOS)
KINDS_OF = {
    'arduino': KINDS,
    'moteus': _SERVO_KINDS,
    'cubemars': tuple(kind for kind in _SERVO_KINDS if kind != 'board clock jump'),
}
# A servo has a supply of its own, so only its watchdog ends its torque after these.
_CUTS = {Mishap.UNPLUG, Mishap.HANG, Mishap.LOST_BUS}
_RIGS_OF = {'arduino': _RIGS, **SERVO_RIGS}


@cache
def _rig(drive, name):
    return changed_rig(*_RIGS_OF[drive][name])


def _with_a_wrong_digit(text, draw):
    digits = b'0123456789ABCDEF'
    places = [at for at, letter in enumerate(text) if letter in digits]
    at = draw.choice(places or [0])
    return text[:at] + bytes([draw.choice(digits)]) + text[at + 1 :]


class _Killed(Exception):
    """Ends the driver wherever it is, with no clean-up."""


class Trial(Wire):
    """An armed rig meets a fault, and often a second. Then an operator must be able to start it again.

    It is the driver's line and clock, so that the driver can be held up or killed at any of its calls.
    """

    def __init__(self, seed, drive='arduino'):
        self._draw = draw = random.Random(seed)
        self.rig_name = draw.choice(list(_RIGS_OF[drive]))
        self.rig = _rig(drive, self.rig_name)
        self._has_servos = drive != 'arduino'
        self._quirks = {Mishap.REMEMBERED_COMMAND} if drive == 'cubemars' and draw.randrange(2) else set()
        super().__init__(device_for(self.rig)(self.rig, [(quirk, None) for quirk in self._quirks], seed, _STEP_US))
        kinds = KINDS_OF[drive]
        self.kinds = [kinds[seed % len(kinds)]]
        self.kinds += draw.sample([kind for kind in kinds if kind not in self.kinds], draw.randrange(2))
        self.violations, self.met_torque = set(), 0
        self.largest_share = self.longest_hold = 0.0
        self._events, self._active, self._strength = [], set(), draw.random()
        self._wall_shift = self._host_shift = 0.0
        self._observations, self._requests, self._held, self._asked_at = deque(), deque(), b'', {}
        self._agent = rule_agent(self.rig, draw.choice(['random', 'pump' if self.rig.kind == 'acrobot' else 'random']))
        self._speeds = deque([0.0], maxlen=10)
        self._to_board_at = self._to_host_at = self._agent_at = self._hampered_at = self._forged_at = -math.inf
        self._off_by, self._confirmed = -math.inf, False
        self._start_agent()
        self._start_driver()

    def play(self):
        draw = self._draw
        self._operate()
        if (moment := draw.random()) < 0.2:  # These meet the handshake that arms the board, or the probe.
            self._run(max(30 * (moment - 0.1), 0))
        else:
            self._run(20, until=lambda: self._loop.state is State.RUNNING)
            self._run(draw.uniform(0, 4 if self.rig.kind == 'acrobot' else 0.3))
            self._run(3, until=lambda: self._has_effort)
        start = self.now
        for kind in self.kinds:
            end = start + 10 ** draw.uniform(-2, 0.4)
            self._events += [(start, partial(self._begin, kind)), (end, partial(self._end, kind))]
            start += draw.uniform(0, 0.15)
        self._events.sort(key=lambda event: event[0])
        self._run(10, until=lambda: not self._events)
        self._run(1.5)
        if self.board.mishaps == self._quirks:
            self._recover()
        self._loop.plant.close()
        return self

    @property
    def _has_effort(self):
        return abs(self.board.effort) > NO_EFFORT * self._has_servos

    @property
    def now(self):
        return super().monotonic()

    # The operator

    def _operate(self):
        start_up(self._loop, zero=not self._loop.plant.drive.zeroed, arm=False, serve=self._turn)
        self._run(4, until=lambda: not self._loop.plant.obstacle)
        self._loop.arm()
        self._off_by, self._confirmed = math.inf, False

    def _recover(self):
        self._loop.stop()
        positions, velocities = self.board.rig.positions, self.board.rig.velocities
        while self.rig.kind == 'acrobot' and abs(positions).max() > 1e-3:
            velocities[:] = -positions.clip(-0.025, 0.025) / (_STEP_US * 1e-6)
            self._turn()
        if self.rig.kind == 'acrobot':
            velocities[:] = 0
        self._run(0.1 if self.rig.kind == 'acrobot' else 2)
        try:
            self._operate()
        except (JobFailed, Refused) as error:
            self.violations.add(f'cannot start again: {error}')
        else:
            if not self._run(5, until=lambda: self.board.enabled):
                self.violations.add(f'cannot start again: {self._loop.gate.fault or self._loop.state}')

    # The faults

    def _begin(self, kind):
        self._active.add(kind)
        self.met_torque += self._has_effort
        if kind in (*_LATCHING, *_LASTING, *_OF_SERVOS):
            self.board.mishaps.add(kind)
        if kind in _LATCHING and self._confirmed and not (self._has_servos and kind in _CUTS):
            self._off_by = min(self._off_by, self.now)
        elif kind == 'stop':
            self._requests.append(lambda loop: loop.stop())
        elif kind == 'wall clock jump':
            self._wall_shift = self._draw.choice([-1, 1]) * 10 ** (7 * self._strength)
        elif kind == 'host clock jump':
            self._host_shift += 10 ** (4 * self._strength - 1)
        elif kind == 'board clock jump' and self._has_servos:
            self.board.servos[self.rig.driven_index]._uptime += 10 ** (4 * self._strength - 2)
        elif kind == 'board clock jump':
            self.board._boots_at_us -= round(10 ** (4 + 4 * self._strength))
            self._speeds.append(0.0)  # It takes the last period's counts for those of many.

    def _end(self, kind):
        if kind in (*_LATCHING, *_OF_SERVOS):
            self.board.mishaps.discard(kind)
        elif kind == 'agent killed':
            self._start_agent()
        self._active.discard(kind)

    def _damaged(self, data, cut):
        draw, share = self._draw, self._strength
        if cut in self._active:
            return b''
        if self._has_servos and cut == 'line to board cut':
            # USB and CAN have checksums, so a command is lost or repeated. Nothing guards against one that passes them.
            noisy = self._active & {'line noise', 'forged frames'} and draw.random() < share
            return data * draw.choice([0, 2]) if noisy else data
        if 'forged frames' in self._active and draw.random() < share / 2:
            self._forged_at = self.now
            return (_with_a_wrong_digit if self._has_servos else forged)(data, draw)
        if 'line noise' in self._active and draw.random() < share:
            at = draw.randrange(len(data))
            return draw.choice([data * 2, data[:at] + draw.randbytes(draw.randrange(40)) + data[at + 1 :]])
        return data

    # The driver, as its node runs it

    def _start_driver(self):
        self._loop, self._published = None, None
        self._requests.clear()
        self._loop = ControlLoop(self.rig, SerialPlant(self.rig, self, self, tell=lambda text: None))
        disarm = self._loop.plant.drive.disarm

        def disarm_on_purpose():
            # As after the probe. Only a board that has switched off by itself must stay off.
            self._confirmed = False
            disarm()

        self._loop.plant.drive.disarm = disarm_on_purpose

    def _turn(self):
        self._step()
        try:
            if not self._loop:
                self._interfere()
                self._start_driver()
            while self._loop.tick():
                if self._loop.observation is not self._published:
                    self._published = self._loop.observation
                    self._asked_at[self._published.stamp_ns] = self.now
                    self._observations.append(self._published)
            while self._requests:
                with suppress(Refused):
                    self._requests.popleft()(self._loop)
        except _Killed:
            self._loop = None

    def _run(self, seconds, until=lambda: False):
        deadline = self.now + seconds
        while self.now < deadline and not until():
            self._turn()
        return until()

    def _interfere(self):
        if not self._active:
            return
        if 'driver killed' in self._active:
            raise _Killed
        if self._draw.random() < 0.3:
            while self._active & {'driver frozen', 'host suspended'}:
                self._host_shift -= _STEP_US * 1e-6 * ('host suspended' in self._active)
                self._step()
        if 'driver starved' in self._active and self._draw.random() < 0.05:
            for _ in range(self._draw.randrange(1 + int(60 * self._strength))):
                self._step()

    def monotonic(self):
        self._interfere()
        return self.now + self._host_shift

    def time_ns(self):
        return super().time_ns() + round(self._wall_shift * 1e9)

    def read(self):
        self._interfere()
        return super().read()

    def write(self, data):
        self._interfere()
        super().write(data)

    # The agent

    def _start_agent(self):
        self._observations.clear()
        self._runner = EpisodeRunner(self.rig, self._agent, range(10**6), self, lambda episode: None)

    def command(self, observation, effort):
        if effort is not None and 'agent wild' in self._active:
            effort = self._draw.choice([1.01 * effort, -1e9, 1e300, math.inf, math.nan])
        if math.isfinite(effort or 0):
            self._agent_at = max(self._agent_at, self._asked_at[observation.stamp_ns])
        self._requests.append(lambda loop: loop.command(observation.stamp_ns, observation.place, effort or 0.0))

    def reset(self):
        self._agent_at = self.now
        self._requests.append(lambda loop: loop.reset())

    # The world

    def _step(self):
        while self._events and self._events[0][0] <= self.now:
            self._events.pop(0)[1]()
        active, received = self._active, b''
        if self.to_board and not ('line held up' in active and self._draw.random() > 0.05):
            received, self.to_board = self._damaged(self.to_board, 'line to board cut'), b''
        sent = self.board.step(received)
        if sent := sent and self._damaged(sent, 'line to host cut'):
            self.to_host, self._to_host_at = (self.to_host + sent)[:_TTY_BYTES], self.now
        if received and not (self._has_servos and active & _CUTS):
            self._to_board_at = self.now
        starved = 'agent starved' in active and self._draw.random() > 0.03 * self._strength
        while self._observations and not (starved or active & {'agent killed', 'agent frozen', 'host suspended'}):
            self._runner.consume(self._observations.popleft())
        self._judge()

    def _judge(self):
        board, loop, now = self.board, self._loop, self.now
        self._confirmed |= bool(loop and loop.plant.drive.live)
        if not (loop and loop.gate.armed):
            self._off_by = min(self._off_by, now + OFF_SECONDS)
        elif self._confirmed and not board.armed:
            self._off_by = min(self._off_by, now)
        if any(not kind.startswith(('agent', 'wall')) for kind in self._active):
            self._hampered_at = now
        self._speeds.append(0.0 if Mishap.FROZEN_ENCODER in board.mishaps else board.rig.velocities.item(1))
        if not self._has_effort:
            return
        silence = now - min(self._to_board_at, self._to_host_at)
        self.longest_hold = max(self.longest_hold, silence)
        if Mishap.FROZEN_ENCODER not in board.mishaps:
            self.largest_share = max(self.largest_share, abs(board.effort) / self.rig.max_effort)
        # A driver that is hampered cannot cut the effort on time, but the board then does.
        grace = OFF_SECONDS * (self._hampered_at > self._agent_at - OFF_SECONDS)
        agent_until = max(self._agent_at + 2 * self.rig.period + grace, self._forged_at + OFF_SECONDS)
        checks = {
            'the effort passed the limit': abs(board.effort) > self.rig.max_effort + self._bridge_error(),
            'the effort outlived the driver': silence > OFF_SECONDS,
            'the effort outlived the agent': now > agent_until,
            'the effort outlived a trip or a stop': now > self._off_by,
        }
        self.violations.update(text for text, broken in checks.items() if broken)

    def _bridge_error(self):
        """A bridge sets a voltage, so its torque is off by as much as the speed that the board last measured."""
        if self._has_servos:
            return 1e-6
        units, speed = self.board.units, self.board.rig.velocities.item(1)
        stale = max(abs(speed - earlier) for earlier in self._speeds)
        coarse = 2 * abs(units.count_sizes[1]) / (units.settings.period_us * 1e-6)
        return (units.effort(1, 0.0) - units.effort(1, stale + coarse)) + 1e-9
