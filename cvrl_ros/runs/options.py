"""What a user asks for, checked."""

import re
from typing import Annotated, Any

from pydantic import Field, field_validator

from cvrl_ros.errors import BadInput
from cvrl_ros.runs.option_help import RunFields, TrainingFields
from cvrl_ros.simulation.purposes import Purpose
from cvrl_ros.storage.validation import Schema, validate
from cvrl_ros.storage.yaml_text import parse_yaml

_NAMESPACE = re.compile(r'/|/?[A-Za-z_]\w*(/[A-Za-z_]\w*)*/?', re.ASCII)


class TrainingOptions(Schema, TrainingFields):
    @field_validator('set', mode='before')
    @classmethod
    def _split_assignments(cls, given: Any) -> Any:
        """A launch argument is one text, so it may hold several."""
        return re.split(r'[\s,;]+(?=\w+\s*=)', given.strip()) if isinstance(given, str) else given

    def changes(self) -> dict[str, Any]:
        changes = {}
        for assignment in self.set:
            key, equals, text = assignment.partition('=')
            if not equals:
                raise BadInput(f'set: write KEY=VALUE, such as alpha=0.1, not `{assignment}`')
            changes[key.strip()] = parse_yaml(text, f'set {key}')
        return changes


class RunOptions(TrainingOptions, RunFields):
    @field_validator('namespace')
    @classmethod
    def _check_namespace(cls, given: str | None) -> str | None:
        return given and checked_namespace(given)

    @field_validator('effort_topic', 'state_topic')
    @classmethod
    def _check_topic(cls, given: str | None) -> str | None:
        if given and (given.endswith('/') or not _NAMESPACE.fullmatch(given)):
            raise BadInput(f'`{given}` is not a ROS topic. Write one such as /effort_controller/commands.')
        return given

    @field_validator('joints', 'effort_joints', mode='before')
    @classmethod
    def _join_names(cls, given: Any) -> Any:
        """A parameter file may list them."""
        return ','.join(map(str, given)) if isinstance(given, list) else given

    @property
    def is_real(self) -> bool:
        """Whether a motor may move. A bridge cannot tell somebody's simulator from their robot."""
        return bool(self.port or self.effort_topic)

    @property
    def purpose(self) -> Purpose:
        return Purpose.TRAINING if self.learn or not self.policy else Purpose.EVALUATION


class NodeOptions(RunOptions):
    record: bool = False
    """An agent waits for a recorder only if it is told that there will be one."""
    starter: int | None = None
    """The process id of the launch or `cvrl run`. The node ends when that does."""
    first_episode: Annotated[int, Field(ge=0)] = 0
    paced: bool = False
    """Lockstep goes no faster than the clock, so that it can be watched."""
    summary_file: str | None = None
    """Where the agent writes its summary as JSON, instead of printing it."""


def parse_options[Options: TrainingOptions](given: dict[str, Any], schema: type[Options]) -> Options:
    """None means the default. An empty text does not: it is what an unset variable leaves."""
    refuse_empty(given)
    filled = {name: value for name, value in given.items() if value not in (None, [])}
    return validate(schema, filled, 'options')


def refuse_empty(given: dict[str, Any]) -> None:
    for name, value in given.items():
        if isinstance(value, str) and not value.strip():
            raise BadInput(f'{name}: is empty, as an unset variable would be. Give a value, or leave the option out.')


def checked_namespace(namespace: str) -> str:
    if not _NAMESPACE.fullmatch(namespace):
        raise BadInput(f'`{namespace}` is not a ROS namespace. Write one such as /left_rig.')
    return namespace
