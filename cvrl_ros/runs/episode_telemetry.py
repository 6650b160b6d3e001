"""What a learner shows to the live view."""

from cvrl_ros.rigs.endings import Episode
from cvrl_ros.rigs.loading import describe_rig
from cvrl_ros.runs.learner import Learner
from cvrl_ros.system.telemetry import TelemetryWriter


class EpisodeTelemetry(TelemetryWriter):
    def __init__(self, learner: Learner, namespace: str = '') -> None:
        run = learner.run
        total = None if run.endless else run.settings.episodes
        super().__init__('episodes', namespace, rig=describe_rig(run.rig), total=total)
        for episode in learner.episodes:
            self.show(episode)

    def show(self, episode: Episode) -> None:
        self.append([episode.number, episode.steps, episode.total_reward, episode.ending])
