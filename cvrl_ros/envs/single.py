"""One rig as a Gymnasium environment, simulated or real."""

import os
from typing import Any

import gymnasium
import numpy as np

from cvrl_ros.control.observation import Observation
from cvrl_ros.envs import terms
from cvrl_ros.envs.terms import Numbers
from cvrl_ros.errors import BadInput
from cvrl_ros.hardware.driven_rig import DrivenRig
from cvrl_ros.rigs.endings import TERMINAL, Ending
from cvrl_ros.simulation import environments
from cvrl_ros.simulation.judging import judge, new_task_state
from cvrl_ros.simulation.lanes import Simulation
from cvrl_ros.simulation.limits import limit_shown_by
from cvrl_ros.simulation.purposes import Purpose


class RigEnv(gymnasium.Env[Numbers, Any]):
    """An observation is a reading of `rig.sensors`, in rad, m and seconds. A step takes one `rig.period`.

    Args:
        kind: `acrobot` or `cartpole`. The id sets it.
        rig: A rig's name, its file, or what `load_rig` gives. Defaults to the paper's.
        port: The serial port of a real rig, which is then driven at the speed of the clock.
        zero: With a port, the operator's word that the rig is in its rest pose.
        arm: With a port, the operator's word that the motor may run.
        vary: Each simulated episode draws its rig from the rig file's variation.
        continuous: An action is a share of full effort in [-1, 1], and not an index into `rig.efforts`.
        goal: If false there is no reward, and only a soft limit or the time ends an episode.
        max_steps: Replaces the rig file's `goal.max_steps`.
        render_mode: `rgb_array`, for pictures.
    """

    metadata: dict[str, Any] = {'render_modes': terms.RENDER_MODES}  # noqa: RUF012

    def __init__(
        self,
        kind: str,
        rig: terms.RigChoice = None,
        port: str | os.PathLike[str] | None = None,
        *,
        zero: bool = False,
        arm: bool = False,
        vary: bool = False,
        continuous: bool = False,
        goal: bool = True,
        max_steps: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        if port is not None and not os.fspath(port).strip():
            raise BadInput("port: is empty. Give the rig's serial port, or None to simulate.")
        if port and not rig:
            raise BadInput('rig: is required with a port, since it sets the limits. Give the file of your rig.')
        terms.check_count('max_steps', max_steps)
        terms.check_render_mode(render_mode)
        self.rig = terms.choose_rig(kind, rig)
        self.render_mode = render_mode
        self.metadata = self.metadata | {'render_fps': 1 / self.rig.period}
        self._actions = terms.Actions(self.rig, continuous)
        self.action_space = self._actions.space
        self.observation_space = terms.observation_space(self.rig)
        task = terms.choose_task(self.rig, goal)
        self._simulation = Simulation(self.rig, Purpose.EVALUATION, max_steps, varied=vary, task=task)
        self._sensor_count = len(self.rig.sensors)
        self._state_size = 2 * len(self.rig.joint_names)
        self._steps = 0
        self._under_way = False
        self._real_reading = np.zeros(self._sensor_count)
        self._real_task_state = new_task_state()
        self._real: DrivenRig | None = None
        if port:
            self._connect(os.fspath(port), zero=zero, arm=arm)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Numbers, dict[str, Any]]:
        """`options={'state': …}` starts a simulated rig from those positions and then velocities."""
        given = terms.start_states(self.rig, options, 1)
        if self._real and given is not None:
            raise BadInput('options: state: a real rig starts from its rest pose. Leave the option out.')
        super().reset(seed=seed)
        self._under_way = False
        reading, info = self._start_real(self._real) if self._real else self._start_simulated(given)
        self._under_way = True
        return reading, info

    def step(self, action: Any) -> tuple[Numbers, float, bool, bool, dict[str, Any]]:
        if not self._under_way:
            raise gymnasium.error.ResetNeeded('No episode is under way. Call reset first.')
        efforts = self._actions.one_effort(action)
        if self._real:
            return self._step_real(self._real, efforts.item())
        simulation = self._simulation
        reading = np.empty(self._sensor_count)
        state = np.empty(self._state_size)
        self._steps += 1
        reward, code = environments.step_one(simulation.models, simulation.blocks, efforts, self._steps, reading, state)
        self.rig.check_reading(reading.item(1))
        if not code:
            return reading, reward, False, False, {'state': state}
        info = terms.ending_info(Ending(code), simulation.passed_limit())
        return reading, reward, code in TERMINAL, code not in TERMINAL, {'state': state, **info}

    def render(self) -> Any:
        """Of a simulated rig's true pose, or of a real one's latest reading."""
        if not self.render_mode:
            return None
        positions = self._real_reading if self._real else self._simulation.blocks['position'][0, :, 0]
        return terms.picture(self.rig, self._steps, positions)

    def zero(self) -> None:
        """Your word that the real rig is in its rest pose."""
        if self._real:
            self._real.start(zero=True)

    def arm(self) -> None:
        """Allow torque. A cart needs this before each episode, and any rig after a fault."""
        if self._real:
            self._real.start(arm=True)

    def stop(self) -> None:
        if self._real:
            self._real.stop()

    def close(self) -> None:
        if self._real:
            self._real.close()

    def __getstate__(self) -> dict[str, Any]:
        if self._real:
            raise TypeError('An environment on a real rig cannot be copied or pickled. Copy one without a port.')
        return vars(self)

    def _start_simulated(self, given: Numbers | None) -> tuple[Numbers, dict[str, Any]]:
        simulation = self._simulation
        seeds = self.np_random.integers(environments.SEEDS, size=1)
        readings = np.empty((1, self._sensor_count))
        states = np.empty((1, self._state_size)) if given is None else given
        first = np.zeros(1, np.int64)
        environments.start(simulation.models, simulation.blocks, first, seeds, given is not None, readings, states)
        self._steps = 0
        return readings[0], {'state': states[0]}

    def _connect(self, port: str, *, zero: bool, arm: bool) -> None:
        self._judge_real(limited=False)  # compiles before the rig moves
        self._real = DrivenRig(self.rig, port, zero=zero, arm=arm)

    def _start_real(self, real: DrivenRig) -> tuple[Numbers, dict[str, Any]]:
        self._take(real.first_observation())
        self._real_task_state = new_task_state()
        return self._real_reading.copy(), {}

    def _step_real(self, real: DrivenRig, effort: float) -> tuple[Numbers, float, bool, bool, dict[str, Any]]:
        limited = self._take(real.step(effort))
        reward, code = self._judge_real(limited=limited)
        if not code:
            return self._real_reading.copy(), reward, False, False, {}
        self._under_way = False
        real.settle()
        limit = limit_shown_by(self.rig, self._simulation.models, real.state_at_limit()) if limited else ''
        info = terms.ending_info(Ending(code), limit)
        return self._real_reading.copy(), reward, code in TERMINAL, code not in TERMINAL, info

    def _take(self, observation: Observation) -> bool:
        """Returns whether the rig has passed a soft limit."""
        assert observation.place
        self._steps = observation.place.step
        self._real_reading = np.array(observation.reading)
        return observation.place.limited

    def _judge_real(self, *, limited: bool) -> tuple[float, int]:
        return judge(self._simulation.models, self._real_task_state, self._real_reading, self._steps, limited)
