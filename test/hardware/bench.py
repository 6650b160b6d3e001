"""The driver, an agent and a board on one simulated clock."""

from cobs import cobs

from cvrl_ros.agents.catalogue import choose_settings, make_agent
from cvrl_ros.control.loop import ControlLoop, State
from cvrl_ros.errors import BadInput
from cvrl_ros.hardware.arduino import protocol
from cvrl_ros.hardware.serial_plant import SerialPlant
from cvrl_ros.hardware.startup import await_frame, start_up
from cvrl_ros.hardware.virtual.device import device_for
from cvrl_ros.hardware.virtual.mishaps import Mishap
from cvrl_ros.runs.runner import EpisodeRunner

PWM_MOTOR = {
    'mode': 'pwm',
    'sign': -1,
    'torque_constant': 0.06,
    'gear_ratio': 6,
    'supply_voltage': 24,
    'resistance': 2,
    'dead_band': 0.08,
    'rated_current': 3,
}
_V1_1 = {f'hardware.servos.{joint}.model': 'AK80-6_V1.1' for joint in ('shoulder', 'elbow')}
SERVO_RIGS = {
    'moteus': {
        'bench, two moteus': ('acrobot_moteus', {}),
        'bench, one moteus': ('acrobot_moteus', {'hardware.servos.shoulder': {'encoder_slot': 1, 'sign': -1}}),
    },
    'cubemars': {
        'bench, AK80-6 V2': ('acrobot_cubemars', {}),
        'bench, AK80-6 V1.1 on a belt': ('acrobot_cubemars', _V1_1 | {'joints.elbow.encoder.gear_ratio': 1.5}),
    },
}


def rule_agent(rig, name='pump', seed=0, learning=False):
    return make_agent(name, rig, choose_settings(name, rig, 'tuned', {}), seed, learning=learning)


def forged(data, draw):
    """Each message with one bit flipped, and a sound CRC."""
    frames = []
    for message in protocol.Decoder().feed(data):
        body = bytearray(cobs.decode(protocol.encode(message)[1:-1])[:-2])
        body[draw.randrange(len(body))] ^= 1 << draw.randrange(8)
        frames.append(protocol.frame(bytes(body)))
    return b''.join(frames)


class Wire:
    """Both the serial line to a board and the clock: the board runs while the host sleeps."""

    name = 'wire'

    def __init__(self, board):
        self.board, self.is_open = board, False
        self.to_board = self.to_host = b''
        self.tamper = lambda sent: sent

    def open(self):
        if Mishap.UNPLUG in self.board.mishaps:
            raise BadInput('no such port')
        self.is_open, self.to_host = True, b''
        self.board.reset()

    def read(self):
        if Mishap.UNPLUG in self.board.mishaps:
            raise OSError
        data, self.to_host = self.to_host, b''
        return data

    def write(self, data):
        self.to_board += data

    def close(self):
        self.is_open = False

    def monotonic(self):
        return self.board.time_us * 1e-6

    def time_ns(self):
        return 1_800_000_000 * 10**9 + self.board.time_us * 1000

    def sleep(self, seconds):
        until_us = self.board.time_us + seconds * 1e6
        while self.board.time_us < until_us:
            received, self.to_board = self.to_board, b''
            if sent := self.board.step(received):
                self.to_host += self.tamper(sent)


class Bench:
    """`true_rig` is what the board really has on it, if that differs from the driver's rig file.

    With `arm` it also sits out the motion check's probe, unless `probe` is false.
    """

    def __init__(
        self, rig, *, true_rig=None, board=None, mishaps=(), seed=0, zero=True, arm=True, probe=True, step_us=2500
    ):
        self.rig = rig
        self.board = board or device_for(true_rig or rig)(true_rig or rig, mishaps, seed, step_us)
        self.wire, self.told = Wire(self.board), []
        self.plant = SerialPlant(rig, self.wire, self.wire, tell=self.told.append)
        self.loop = ControlLoop(rig, self.plant)
        start_up(self.loop, zero=zero, arm=arm)
        if arm and probe:
            self.settle()

    @property
    def now(self):
        return self.wire.monotonic()

    def run(self, seconds, on_observation=lambda observation: None, until=lambda: False):
        """Returns whether `until` came true in time."""
        deadline = self.now + seconds
        while not until():
            if self.now >= deadline:
                return False
            seen = self.loop.observation
            await_frame(self.loop, self.wire)
            if self.loop.observation is not seen:
                on_observation(self.loop.observation)
        return True

    def hold(self, effort, seconds, until=lambda: False):
        """Answers every observation with one effort."""
        return self.run(seconds, lambda observation: self.command(observation, effort), until)

    def settle(self, seconds=60):
        """Answers only the blank observations, until the loop offers step 0 or disarms."""
        return self.run(
            seconds,
            lambda observation: observation.place or self.command(observation, 0.0),
            lambda: self.loop.state is not State.SETTLING,
        )

    def play(self, agent, episodes=1, seconds=1e4, first=0):
        """Until the rig has settled after the last episode, or is disarmed. Returns the episodes."""
        played = []
        runner = EpisodeRunner(self.rig, agent, range(first, first + episodes), self, played.append)
        self.run(
            seconds,
            runner.consume,
            lambda: self.loop.state is State.DISARMED or (runner.finished and self.loop.state is State.READY),
        )
        return played

    def command(self, observation, effort):
        self.loop.command(observation.stamp_ns, observation.place, effort or 0.0)

    def reset(self):
        self.loop.reset()
