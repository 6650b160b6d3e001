"""What a source gives the page at one moment."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from cvrl_ros.control.state import State
from cvrl_ros.reports.page import Finding
from cvrl_ros.rigs.endings import Episode
from cvrl_ros.rigs.schema import Rig
from cvrl_ros.view.playhead import Playhead

_STATE_FINDINGS = {
    State.DISARMED: Finding('Disarmed: the motor is off until it is armed.'),
    State.SETTLING: Finding('Armed: checking the rig, or bringing it to its start.', 'good'),
    State.READY: Finding('Armed: waiting for the agent to start an episode.', 'good'),
    State.RUNNING: Finding('Armed and running.', 'good'),
    State.LIMITED: Finding('Armed: a soft limit was passed, so the rig is braking.', 'warning'),
}


class Curve(NamedTuple):
    """Episodes in order. A long run has only every so many."""

    rig: Rig
    episodes: Sequence[Episode]
    latest: Episode
    total: int | None
    """None if the run has no set end."""


@dataclass
class Snapshot:
    title: str
    subtitle: str
    findings: list[Finding] = field(default_factory=list)
    stale: str = ''
    """Why the picture is not of the present, if it is not."""
    rig: Rig | None = None
    joints: Sequence[str] = ()
    playhead: Playhead | None = None
    curve: Curve | None = None
    may_hang: bool = False
    """Whether a cart's poles can hang, as they do outside a simulator."""
    pushable: bool = False
    armed: bool = False
    curve_first: bool = False
    """Whether the episodes matter more than the motion."""
    playback: dict[str, Any] | None = None
    """Where a recording stands."""


class Source(Protocol):
    def advance(self, seconds: float) -> Snapshot:
        """That long after the last call."""

    def push(self, point: complex) -> None:
        """Away from this point, in metres to the right and up, if the rig is simulated."""

    def play(self, position: float | None, paused: bool) -> None:
        """For a recording."""


def state_findings(state: str, fault: str) -> list[Finding]:
    if fault:
        return [Finding(f'Fault: {fault}. The gate has tripped, and stays shut until it is armed again.', 'warning')]
    return [_STATE_FINDINGS[State(state)]] if state in _STATE_FINDINGS else []
