"""What the owner asks of a setup, checked before the port is opened."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from cvrl_ros.commissioning import proposal
from cvrl_ros.commissioning.answers import Answers
from cvrl_ros.commissioning.journal import FILE_NAME
from cvrl_ros.commissioning.questions import completed
from cvrl_ros.errors import BadInput
from cvrl_ros.hardware.drivable import require_drivable
from cvrl_ros.rigs.acrobot import AcrobotRig
from cvrl_ros.rigs.loading import describe_rig, rig_path
from cvrl_ros.storage.files import check_writable, locked, refusal, remove_drafts
from cvrl_ros.storage.yaml_text import read_yaml

_ANSWERS = 'answers.yaml'
_RESULTS = 'measured.yaml', 'checked.yaml', 'excite', 'round-1', 'round-2', 'rig.yaml', 'policy.npz'


@dataclass(frozen=True)
class Request:
    folder: Path
    rig: AcrobotRig
    """As its owner measured it."""
    task: str
    port: str
    arm: bool
    attempts: int
    excite_seconds: float
    max_effort: float
    was_asked: bool
    """Whether the rig file left any question open."""

    @property
    def allowed_effort(self) -> float:
        return min(proposal.allowed_effort(self.rig, self.task), self.max_effort)

    def effort_for(self, rig: AcrobotRig) -> float:
        """`rig` is the latest model of it."""
        return min(proposal.useful_effort(rig, self.task), proposal.allowed_effort(rig, self.task), self.allowed_effort)

    def trained_efforts(self, rig: AcrobotRig) -> tuple[float, float]:
        """The largest of the policy, and that of the driver."""
        ratio = 1 + proposal.reserve_share(rig, self.task)
        allowed = min(proposal.allowed_effort(rig, self.task), self.allowed_effort)
        most = proposal.rounded_down(min(ratio * proposal.useful_effort(rig, self.task), allowed))
        return proposal.rounded_down(most / ratio), most

    @property
    def digest(self) -> str:
        content = [describe_rig(self.rig) | {'name': ''}, self.task, str(self.max_effort)]
        return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


@contextmanager
def opened_folder(folder: Path) -> Iterator[None]:
    """Refuses one in which setup would write over somebody else's files."""
    check_writable(folder, folder)
    found = [name for name in _RESULTS if os.path.lexists(folder / name)]
    if found and not (folder / FILE_NAME).exists():
        raise refusal(folder, f'already holds {found[0]}, which is not of a setup')
    with locked(folder):
        remove_drafts(folder)
        yield


def read_request(
    folder: Path,
    source: str | None,
    task: str | None,
    port: str,
    arm: bool,
    attempts: int,
    excite_seconds: float,
    max_effort: float,
) -> Request:
    """Asks on the terminal for what neither the rig file nor earlier answers say."""
    if task not in (None, *proposal.TASKS):
        raise BadInput(f'task: choose {" or ".join(proposal.TASKS)}, not `{task}`.')
    path = rig_path(source) if source else folder / _ANSWERS
    if source and path.resolve().parent == folder.resolve() and path.name in _RESULTS:
        raise BadInput(f'rig: {path} is a file that setup writes. Give a copy of it, and another --out.')
    given = read_yaml(path, 'rig file') if source else {}
    if given.get('kind', 'acrobot') != 'acrobot':
        raise BadInput(f'{path}: kind: only an Acrobot or Pendubot can be set up. For a cart, see docs/hardware.md.')
    answers = Answers(folder / _ANSWERS)
    content = {'name': path.stem if source else 'my_rig'} | completed(given, answers.ask)
    rig = proposal.measured_rig(content, str(path))
    task = task or ('hold' if rig.goal.holds else 'reach')
    request = Request(folder, rig, task, port, arm, attempts, excite_seconds, max_effort, answers.was_asked)
    require_drivable(proposal.for_shaking(rig, request.effort_for(rig)))
    return request
