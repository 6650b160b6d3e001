"""What a user asks of a study."""

from typing import Annotated, Any

from pydantic import Field

from cvrl_ros.errors import BadInput
from cvrl_ros.rigs.loading import read_rig
from cvrl_ros.rigs.schema import Rig
from cvrl_ros.runs.options import TrainingOptions


class StudyOptions(TrainingOptions):
    seeds: Annotated[int, Field(ge=1, le=100_000)] | None = None
    cluster: str | None = None
    workers: Annotated[int, Field(ge=1, le=1024)] | None = None
    grid: tuple[str, ...] = ()
    models: str | None = None

    def seed_range(self, default_count: int) -> range:
        return range(self.seed, self.seed + (self.seeds or default_count))

    def all_changes(self) -> dict[str, Any]:
        return self.changes() | ({'episodes': self.episodes} if self.episodes else {})

    def rig_of_kind(self, kind: str) -> Rig:
        rig = read_rig(self.rig or kind)
        if rig.kind != kind:
            raise BadInput(f'rig: `{rig.name}` is of the kind {rig.kind}, and this study needs the kind {kind}.')
        return rig
