"""What replay needs from an agent beyond what a run does."""

from typing import Any

import numpy as np

from cvrl_ros.agents.base import Agent
from cvrl_ros.agents.table_agent import TableAgent


def impose(agent: Agent, effort: float) -> None:
    """Make it carry on as if its latest choice had been `effort`, which is what the rig really got."""
    if effort not in agent.rig.efforts:
        return
    if isinstance(agent, TableAgent):
        agent.impose(effort)
    else:
        vars(agent)['_action'] = agent.rig.efforts.index(effort)


def reference(agent: Any) -> complex:
    return complex(agent.minds[0]['reference'])


def preferences(agent: Any) -> np.ndarray:
    """One real number for each effort; without exploration, the largest wins. Empty for a fixed rule."""
    if not isinstance(agent, TableAgent):
        return agent.action_values()
    return (agent.action_values() * reference(agent).conjugate()).real if agent.tables.size else np.zeros(0)
