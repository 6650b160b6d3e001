"""What replay needs from an agent beyond what a run does."""

from typing import Any

import numpy as np

from cvrl_ros.agents.table_agent import TableAgent


def impose(agent: Any, effort: float) -> None:
    """Make it carry on from the effort that the rig really got, if that is one of its choices."""
    if effort in agent.rig.efforts:
        agent.impose(effort)


def reference(agent: Any) -> complex:
    return complex(agent.minds[0]['reference'])


def preferences(agent: Any) -> np.ndarray:
    """One real number for each effort; without exploration, the largest wins. Empty for a fixed rule."""
    if not isinstance(agent, TableAgent):
        return agent.action_values()
    return (agent.action_values() * reference(agent).conjugate()).real if agent.tables.size else np.zeros(0)
