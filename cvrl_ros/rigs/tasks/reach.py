"""The first paper's task: swing the tip above a line, as soon as possible."""

from typing import Any

from cvrl_ros.rigs.endings import Ending
from cvrl_ros.rigs.tasks.base import AcrobotTask, Evidence, Step

GOAL_REWARD = 100.0
_HIGH_GOAL = 0.8
"""Of the tip's reach. Above this it spends so little time that readings seldom catch it there."""


class Reach(AcrobotTask):
    default_agent = 'qdot'
    higher_is_better = False
    scoring_steps = 1000
    never = 'do not reach the goal'
    counting_note = 'In means and medians, a swing-up that failed counts as the longest allowed, however soon it ended.'

    @staticmethod
    def judge(goal: Any, state: Any, reading: Any, step: Step) -> tuple[float, Ending]:
        if step.limited:
            return 0.0, Ending.LIMIT
        if step.tip_height > goal.height:
            return GOAL_REWARD, Ending.GOAL
        return 0.0, Ending.OUT_OF_TIME if step.last else Ending.NONE

    def counted_steps(self, steps: int, total_reward: float, success: bool, longest: int) -> int:
        """Failing early must not pass for speed."""
        return steps if success else max(steps, longest)

    def likely_cause(self, evidence: Evidence) -> str:
        if cause := evidence.time_cause or evidence.torque_cause:
            return cause
        highest = evidence.highest_tip
        if self.height > _HIGH_GOAL * evidence.arm_length and highest > 0:
            return (
                f'Likely cause: the goal. The tip rose to {highest:.2f} m, but a reading must catch it above '
                f'{self.height:g} m, and it can only reach {evidence.arm_length:g} m. Lower goal.height to '
                f'about {_HIGH_GOAL * highest:.2f} m, or let `cvrl setup` choose it.'
            )
        return evidence.limit_cause or (
            f'Likely cause: the policy, as the torque is enough. The tip rose to {highest:.2f} m, and the goal is at '
            f'{self.height:g} m. Train on this rig for longer, or with another preset.'
        )
