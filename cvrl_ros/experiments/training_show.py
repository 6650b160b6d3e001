"""Shows a training in the live view: the first seed's episodes and, now and then, an attempt of its policy."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from cvrl_ros.control.loop import ControlLoop
from cvrl_ros.control.plant import Frame
from cvrl_ros.control.plant_telemetry import Pace, PlantTelemetry
from cvrl_ros.control.simulated_plant import SimulatedPlant
from cvrl_ros.experiments.filming import play_behind_gate
from cvrl_ros.runs.episode_telemetry import EpisodeTelemetry
from cvrl_ros.runs.learner import Learner
from cvrl_ros.simulation.purposes import Purpose
from cvrl_ros.system.telemetry import audience

SECONDS_BETWEEN_FILMS = 5.0
_LONGEST_FILM_SECONDS = 20.0


class TrainingShow:
    """An attempt is played by a frozen copy of the policy, so the training's result stays as it would be."""

    def __init__(self, learner: Learner, episodes: EpisodeTelemetry, plant: PlantTelemetry) -> None:
        self._learner = learner
        self._rig = learner.run.rig
        self.episodes = episodes
        self._plant = plant
        self._clock_ns = time.time_ns()

    def film(self) -> None:
        rig = self._rig
        loop = ControlLoop(rig, SimulatedPlant(rig, 0, Purpose.EVALUATION, realtime=False))
        longest = min(rig.goal.max_steps, math.ceil(_LONGEST_FILM_SECONDS / rig.period))
        _, motion = play_behind_gate(self._learner.policy().frozen_agent(), rig, loop, longest)
        first_row = self._plant.row_count
        for positions, velocities, effort in zip(motion.positions, motion.velocities, motion.effort, strict=True):
            self._clock_ns += round(1e9 / rig.timing.encoder_rate)
            self._plant.show_frame(Frame(self._clock_ns, positions.tolist(), velocities.tolist(), effort))
        rows = f'{first_row} {self._plant.row_count}'
        self._plant.tell(film_rows=rows, film_after=str(len(self._learner.episodes)))


@contextmanager
def training_show(learner: Learner) -> Iterator[TrainingShow | None]:
    """None unless a viewer was started for this program, since attempts take time."""
    if not audience():
        yield None
        return
    with EpisodeTelemetry(learner) as episodes, PlantTelemetry(learner.run.rig, Pace.FILMS) as plant:
        show = TrainingShow(learner, episodes, plant)
        show.film()
        yield show
        episodes.tell(state='over')
