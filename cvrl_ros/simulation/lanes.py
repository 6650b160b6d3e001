"""A block of simulated rigs as a controller meets them: delayed commands, encoders and soft limits."""

from typing import Any

import numpy as np

from cvrl_ros.rigs.schema import MOST_DELAY_PERIODS, Rig
from cvrl_ros.rigs.tasks.base import Task
from cvrl_ros.simulation.compiled import inlined, kernel
from cvrl_ros.simulation.dynamics import BODIES, LANES, draw_physics, new_blocks, rk4_step
from cvrl_ros.simulation.judging import MOST_STATE_NUMBERS, judge_address
from cvrl_ros.simulation.limits import limit_key
from cvrl_ros.simulation.model import MOST_JOINTS, clamp_effort, pack_model, passed_soft_limit
from cvrl_ros.simulation.purposes import Purpose
from cvrl_ros.simulation.random_streams import normal, stream_for, uniform, within

_HISTORY = MOST_DELAY_PERIODS + 2
_SECONDS_BETWEEN_PUSHES = 2.0
BLOCK = np.dtype(
    [
        ('commands', 'f8', (_HISTORY, LANES)),  # one for each period, newest first
        ('delay_periods', 'i8', (LANES,)),
        ('delay_steps', 'f8', (LANES,)),  # what is left of the delay, in integration steps
        ('outgoing', 'f8', (LANES,)),  # the efforts before and after that moment in this period
        ('incoming', 'f8', (LANES,)),
        ('disturbance', 'f8', (LANES,)),  # added to the driven joint's effort
        ('zero_error', 'f8', (MOST_JOINTS, LANES)),
        ('reading', 'f8', (LANES, 2 * MOST_JOINTS)),  # positions, then velocities
        ('task_state', 'f8', (LANES, MOST_STATE_NUMBERS)),
        ('limited', 'i8', (LANES,)),  # the number of the first soft limit that was passed, or 0
        *BODIES.descr,  # last: as a prefix, numba would take this for a subtype and warn
    ]
)


class Simulation:
    """The arrays that this module's kernels work on. Training always varies the rig."""

    def __init__(
        self, rig: Rig, purpose: Purpose, max_steps: int | None = None,
        *, varied: bool = False, lanes: int = LANES, task: Task | None = None,
    ) -> None:  # fmt: skip
        self.rig = rig
        self.purpose = int(purpose)
        self.max_steps = max_steps
        self._task = task or rig.goal
        self.models = pack_model(rig, varied=varied or purpose == Purpose.TRAINING, max_steps=max_steps, task=task)
        self.blocks = new_blocks(BLOCK, -(-lanes // LANES))

    def __setstate__(self, state: dict[str, Any]) -> None:
        """In another process, the judge lies elsewhere."""
        vars(self).update(state)
        self.models = self.models.copy()
        self.models['judge'] = judge_address(self._task)

    @property
    def readings(self) -> Any:
        """The first block's, as a view. An object that kept it would, once copied, see it change no more."""
        return self.blocks['reading'][0]

    def passed_limit(self, index: int = 0) -> str:
        """The key of the first soft limit that a lane has passed in its episode, if any."""
        return limit_key(self.rig, int(self.blocks['limited'][divmod(index, LANES)]))

    def move_lane(self, source: int, target: int) -> None:
        for name in BLOCK.names or ():
            field = self.blocks[name][0]
            lanes = field if name in ('reading', 'task_state') else field.T
            lanes[target] = lanes[source]


@inlined
def _measure(model: Any, block: Any, lane: int, joint: int) -> float:
    position = block.position[joint, lane] + block.zero_error[joint, lane]
    if model.noise[joint] > 0:
        position += model.noise[joint] * normal(block.stream, lane)
    if model.resolution[joint] > 0:
        position = np.rint(position / model.resolution[joint]) * model.resolution[joint]
    return position


@inlined
def read_at_start(model: Any, block: Any, lane: int, joint: int) -> None:
    block.reading[lane, joint] = _measure(model, block, lane, joint)
    block.reading[lane, model.joints + joint] = block.velocity[joint, lane]


@kernel
def start_episode(models: Any, blocks: Any, lane: int, seed: int, purpose: int, episode: int) -> None:
    model, block = models[0], blocks[0]
    block.stream[lane] = stream_for(seed, purpose, episode)
    draw_physics(model, block, lane)
    delay = max(0.0, model.delay + within(block.stream, lane, model.vary_delay))
    block.delay_periods[lane] = int(delay / model.period)
    block.delay_steps[lane] = (delay - block.delay_periods[lane] * model.period) / model.dt
    block.limited[lane] = False
    block.disturbance[lane] = 0.0
    for number in range(MOST_STATE_NUMBERS):
        block.task_state[lane, number] = 0.0
    switch_off(blocks, lane)
    for joint in range(model.joints):
        block.effort[joint, lane] = 0.0
        block.position[joint, lane] = within(block.stream, lane, model.start_spread + model.vary_start) + 0.0
        block.velocity[joint, lane] = within(block.stream, lane, model.start_spread) + 0.0  # not -0.0
        block.zero_error[joint, lane] = within(block.stream, lane, model.vary_zero_error)
        read_at_start(model, block, lane, joint)


@inlined
def switch_off(blocks: Any, lane: int) -> None:
    """Zero the effort at once, with no delay."""
    block = blocks[0]
    for age in range(_HISTORY):
        block.commands[age, lane] = 0.0
    block.outgoing[lane] = block.incoming[lane] = 0.0


@inlined
def set_command(blocks: Any, lane: int, effort: float) -> None:
    """Answer this period's observation."""
    block = blocks[0]
    block.commands[0, lane] = effort
    block.incoming[lane] = block.commands[block.delay_periods[lane], lane]


@inlined
def begin_period(blocks: Any, lane: int) -> None:
    """The last command holds until `set_command` replaces it."""
    block = blocks[0]
    for age in range(block.delay_periods[lane], 0, -1):
        block.commands[age, lane] = block.commands[age - 1, lane]
    block.outgoing[lane] = block.incoming[lane]
    block.incoming[lane] = block.commands[block.delay_periods[lane], lane]


@inlined
def _disturb(model: Any, block: Any, lane: int) -> None:
    pushed = uniform(block.stream, lane) * _SECONDS_BETWEEN_PUSHES < model.period
    push = within(block.stream, lane, model.vary_pushes) * pushed
    noise = model.vary_effort_noise * normal(block.stream, lane)
    block.effort[0, lane] = push * model.max_effort
    block.disturbance[lane] = (noise + push * (model.driven_index == 0)) * model.max_effort


@inlined
def _integrate(model: Any, block: Any, lanes: int, first_frame: int, frames: int) -> None:
    for i in range(lanes if first_frame == 0 and model.vary_effort_noise + model.vary_pushes > 0 else 0):
        _disturb(model, block, i)
    efforts = block.effort[model.driven_index]
    limit = model.effort_limit
    first_step, last_landing = first_frame * model.steps_per_frame, (model.delay + model.vary_delay) / model.dt + 1
    for step in range(first_step, first_step + frames * model.steps_per_frame):
        # Once every lane's command has landed, the efforts stay as they are.
        for i in range(lanes if step == first_step or step < last_landing else 0):
            # A command that lands inside a step gives that step the same impulse.
            share = min(max(step + 1 - block.delay_steps[i], 0.0), 1.0)
            asked = share * block.incoming[i] + (1.0 - share) * block.outgoing[i]
            efforts[i] = min(max(asked, -limit), limit) + block.disturbance[i]
        rk4_step(model, block, lanes, model.dt)
        for j in range(model.joints):
            clamp = model.speed_clamp[j]
            for i in range(lanes):
                block.velocity[j, i] = min(max(block.velocity[j, i], -clamp), clamp)


@kernel
def advance_frames(models: Any, blocks: Any, lanes: int, first_frame: int, frames: int) -> None:
    """Integrate over encoder frames, counted from the start of the period, and read the sensors."""
    model, block = models[0], blocks[0]
    joints, frame_rate = model.joints, model.frames_per_period / model.period
    stride = frames if model.frames_unwatched else 1
    for frame in range(first_frame, first_frame + frames, stride):
        _integrate(model, block, lanes, frame, stride)
        for j in range(joints):
            exact = model.resolution[j] == 0 and model.noise[j] == 0
            for i in range(lanes):
                position = _measure(model, block, i, j)
                # Real encoders give a speed only by difference, as in the driver.
                speed = block.velocity[j, i] if exact else (position - block.reading[i, j]) * frame_rate
                block.reading[i, j], block.reading[i, joints + j] = position, speed
                if model.has_soft_limits and not block.limited[i]:
                    block.limited[i] = passed_soft_limit(models, j, position, speed)


@kernel
def advance_period(models: Any, blocks: Any, lanes: int, efforts: Any) -> None:
    """Training, scoring and Gymnasium have no gate, and all come through here, so this clamps the efforts."""
    for lane in range(lanes):
        begin_period(blocks, lane)
        set_command(blocks, lane, clamp_effort(efforts[lane], models[0].max_effort))
    first_frame: Any = np.int64(0)  # a plain 0 would have numba compile the callee twice
    advance_frames(models, blocks, lanes, first_frame, models[0].frames_per_period)
