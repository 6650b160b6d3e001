"""What a learning agent does when: exploration, rewards, updates, target copies and the choice of its policy."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cvrl_ros.agents.base import Arrays
from cvrl_ros.agents.dqn_arrays import fill
from cvrl_ros.agents.dqn_learner import Learner
from cvrl_ros.agents.dqn_network import Network, input_scales
from cvrl_ros.agents.dqn_settings import DqnSettings
from cvrl_ros.agents.dqn_validation import Validation
from cvrl_ros.errors import JobFailed
from cvrl_ros.rigs.endings import TERMINAL, Ending
from cvrl_ros.rigs.purposes import Purpose
from cvrl_ros.rigs.random_streams import stream_for, uniform
from cvrl_ros.rigs.schema import Rig

# The settings bound a step's reward near 1e4, so an error this large is no longer an estimate of anything.
_LARGEST_ERROR = 1e6


class Training:
    def __init__(self, rig: Rig, settings: DqnSettings, seed: int, network: Network, policy: Any) -> None:
        """`policy` holds the starting weights. From then on it is kept at the best, or the last good, ones."""
        self._settings, self._seed, self._policy, self._actions = settings, seed, policy, len(rig.efforts)
        self._rig, self._scales = rig, input_scales(rig)[: len(rig.joint_names)]
        levels, reach = np.argsort(rig.efforts).argsort(), settings.explore_within or self._actions
        self._choices = [np.flatnonzero(abs(levels - level) <= reach).tolist() for level in levels]
        self._learner = Learner(network, settings, policy)
        self._validation = Validation(rig, settings, seed, network, policy)
        self._last_good = policy.copy()
        self.layers = network.layers(self._learner.online)
        self._stream, self._step_due, self._diverged = np.zeros(1, np.uint64), False, False
        uniform(self._stream, 0)  # compiles before the clock runs

    def begin(self, reading: Sequence[float], episode: int, experience: int) -> None:
        settings, self._position = self._settings, reading[self._rig.driven_joint]
        self._stream[0] = stream_for(self._seed, Purpose.EXPLORATION.value, episode)
        self._epsilon = settings.epsilon_end ** min(experience / settings.epsilon_episodes, 1)
        decline = (1 - settings.final_rate_share) * min(experience / settings.rate_episodes, 1)
        self._rate = settings.learning_rate * (1 - decline)

    def explore(self, best: int) -> int:
        draw, choices = uniform(self._stream, 0), self._choices[best]
        return choices[int(draw / self._epsilon * len(choices))] if draw < self._epsilon else best

    def remember(
        self, state: Any, action: int, reading: Sequence[float], reward: float, ending: Ending, next_state: Any
    ) -> None:
        settings, driven = self._settings, self._rig.driven_joint
        reward *= settings.task_reward
        if ending in (Ending.FELL, Ending.LIMIT):
            reward -= settings.failure_penalty
        if ending != Ending.LIMIT:
            reward += settings.work_reward * self._rig.efforts[action] * (reading[driven] - self._position)
            reward -= settings.offset_penalty * sum((reading[j] / scale) ** 2 for j, scale in enumerate(self._scales))
            self._position = reading[driven]
        self._learner.remember(state, action, reward, 0.0 if ending in TERMINAL else settings.gamma, next_state)
        self._step_due = True

    def learn(self) -> None:
        """At most one update and one validation episode, so that no call takes long."""
        if not self._step_due:
            return
        self._step_due, steps = False, self._learner.steps
        if steps >= self._settings.batch_size and steps % self._settings.update_every == 0:
            self._update()
        if self._validation.advance():
            self._policy[:] = self._validation.candidate

    def _update(self) -> None:
        settings, learner = self._settings, self._learner
        snapshot = learner.average.copy() if (learner.updates + 1) % settings.validate_every == 0 else None
        if not (error := learner.update(self._stream, self._rate)) < _LARGEST_ERROR:
            self._diverged = True
            raise JobFailed(
                f'seed {self._seed}: learning diverged at step {learner.steps}: the Q values are off by {error:.3g}. '
                f'The last good policy is kept. Lower learning_rate (now {settings.learning_rate:g}).'
            )
        if settings.target_unit == 'updates' and learner.updates % settings.target_every == 0:
            learner.copy_target()
        if snapshot is not None:
            self._last_good = snapshot
            self._validation.offer(snapshot)

    def end_episode(self, experience: int) -> None:
        if self._settings.target_unit == 'episodes' and experience % self._settings.target_every == 0:
            self._learner.copy_target()

    @property
    def satisfied(self) -> bool:
        return self._learner.steps >= self._settings.stop_after and self._validation.reached_score

    def settle_policy(self) -> None:
        """Until validation has found a best, the policy is the latest."""
        if not self._validation.has_best:
            sound = not self._diverged and np.isfinite(self._learner.average).all()
            self._policy[:] = self._learner.average if sound else self._last_good

    def arrays(self) -> Arrays:
        learner = self._learner
        return {'counters': np.array([learner.steps, learner.updates], np.int64), **self._views(learner.steps)}

    def restore(self, arrays: Arrays) -> None:
        """From a checkpoint, or else from the policy's weights alone."""
        if 'counters' not in arrays:
            self._learner.start_from(self._policy)
            self._validation.forget()
            self._last_good = self._policy.copy()
            return
        counters = np.zeros(2, np.int64)
        fill({'counters': counters}, arrays)
        steps, updates = counters.tolist()
        views = self._views(steps)
        fill(views, arrays)
        # Kernels do not check their indices.
        if not 0 <= updates <= steps or not np.isin(views['replay_actions'], range(self._actions)).all():
            raise ValueError('`counters` or `replay_actions` are out of range')
        self._learner.resume(steps, updates)

    def _views(self, steps: int) -> Arrays:
        validation = {'validation_candidate': self._validation.candidate, 'validation_tally': self._validation.tally}
        return {'last_good_weights': self._last_good, **validation, **self._learner.arrays(steps)}
