"""What every agent declares, and what the episode runner asks of it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import Field

from cvrl_ros.rigs.endings import Ending, Episode
from cvrl_ros.rigs.schema import Rig
from cvrl_ros.storage.validation import Schema

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from cvrl_ros.simulation.lanes import Simulation

MOST_EPISODES = 10_000_000
Arrays = Mapping[str, 'NDArray[Any]']
Share = Annotated[float, Field(ge=0, le=1)]


class AgentSettings(Schema):
    episodes: Annotated[int, Field(ge=1, le=MOST_EPISODES)]


def _plain_presets(rig: Rig) -> dict[str, dict[str, Any]]:
    return {'tuned': {'episodes': 60}, 'paper': {'episodes': 500}}


@dataclass(frozen=True)
class AgentKind:
    """What an agent can do. The rest of the package asks this, and never an agent's name or type."""

    implementation: Callable[..., Agent] | str | None = None
    """MODULE:CLASS puts off a slow import. Leave it out where the class holds its own kind."""
    settings: type[AgentSettings] = AgentSettings
    presets: Callable[[Rig], Mapping[str, Mapping[str, Any]]] = _plain_presets
    """Values of the settings by name. The default preset is `tuned`."""
    rig_kinds: tuple[str, ...] = ('acrobot', 'cartpole')
    tasks: tuple[str, ...] = ()
    """The only values of `goal.task` that it plays for, if it does not suit all."""
    own_task: Callable[[Rig, Any], Rig] | None = None
    """Given the rig and the settings, returns the rig with a task that replaces the file's."""

    learns: bool = True
    trains_itself: bool = False
    """It learns in `practise`, on simulations of its own, and so not through the graph."""
    learning_libraries: tuple[str, ...] = ()
    """Distributions that only its learning needs. run.yaml then records their versions too."""
    check_installed: Callable[[Any], None] | None = None
    """Raises `BadInput` if this machine cannot learn with the settings."""
    doubts: Callable[[Rig], list[str]] | None = None
    """Why it will probably fail on a rig, and what would do. Shown before it trains."""

    discrete: bool = False
    """Its every command is one of `rig.efforts`. Otherwise it is any effort, and is clamped."""
    repeatable: bool = False
    """While it does not learn, the same readings get the same efforts, so one attempt scores it on an exact rig."""
    drifts: bool = False
    """Rounding errors build up as it learns, so that another machine may choose otherwise."""
    drives_untrained: bool = False
    """It may drive a real rig with neither a policy nor the option learn."""
    rehearsed: bool = True
    """It is then tried in simulation first, as every policy is."""
    patience: float | None = 10.0
    """The seconds after which a call counts as a hang. With None, its code is not watched."""

    compiled_play: Literal['alone', 'together'] | None = None
    """It has `play` or `play_together`, a quicker road to the episodes that the runner would give."""
    shows: Literal['values', 'complex values', 'activity'] | None = None
    """What a bag's report draws of its inside."""
    executable: str = 'agent'
    """The name of the node that hosts it."""
    code_digest: str | None = None
    """Of a user's source file, so that results from before an edit are not taken for those after it."""

    def of(self, agent: type[Agent]) -> Self:
        return replace(self, implementation=agent)

    def rig_to_play(self, rig: Rig, settings: AgentSettings) -> Rig:
        return self.own_task(rig, settings) if self.own_task else rig

    def require_installed(self, settings: AgentSettings) -> None:
        if self.check_installed:
            self.check_installed(settings)


class Agent(ABC):
    """The base of every agent. Its state must depend only on where it started, its seed and what it has observed.

    An episode is `begin`, then `act`, `reflect` and `observe` in turn, and `reflect` once more at the end.

    Args:
        rig: The loaded rig file. A reading holds a number for each of `rig.sensors`, in SI units.
        settings: An instance of `kind.settings`.
        seed: For every random choice, together with the episode's number.
        learning: If false, it neither explores nor changes.
    """

    kind = AgentKind()

    def __init__(self, rig: Rig, settings: Any, seed: int, learning: bool) -> None:
        self.rig = rig
        self.settings = settings
        self.seed = seed
        self.learning = learning
        self.private_steps = 0
        """Those that it has simulated by itself, beside its episodes, since it was made."""
        self.private_seconds = 0.0
        """The CPU time of any threads of its own."""

    @abstractmethod
    def begin(self, reading: Sequence[float], episode: int) -> None:
        """Forget the last episode, finished or not, and see the first reading of a new one."""

    @abstractmethod
    def act(self) -> float:
        """The effort that answers the latest reading, in N·m or N."""

    @abstractmethod
    def observe(self, reading: Sequence[float], reward: float, ending: Ending) -> None:
        """See what the latest effort led to. The next command waits for this, so it must be quick."""

    def reflect(self) -> None:  # noqa: B027
        """Do slow learning. Called once the command, or the request for a reset, has gone out."""

    def practise(self) -> None:  # noqa: B027
        """With `trains_itself`: train for a few seconds after each episode. A run can be saved between two calls."""

    def play(self, simulation: Simulation, episode: int) -> tuple[int, float, Ending]:
        """With `compiled_play='alone'`: an episode's steps, total reward and ending."""
        raise NotImplementedError

    @classmethod
    def play_together(
        cls, simulation: Simulation, jobs: Sequence[tuple[Any, range]], stop: Callable[[], bool]
    ) -> Iterator[list[tuple[int, Episode]]]:
        """With `compiled_play='together'`: as `experiments.playing.play`, for agents with equal settings."""
        raise NotImplementedError

    def impose(self, effort: float) -> None:  # noqa: B027
        """Carry on as if the latest choice had been this effort."""

    def preferences(self) -> Any:
        """A real number for each of `rig.efforts`; without exploration, the largest wins. Empty for a fixed rule."""
        return ()

    @property
    def satisfied(self) -> bool:
        """Whether training may stop before its last episode."""
        return False

    @property
    def remark(self) -> str:
        """What the user should know about the latest episode of a task that has no score."""
        return ''

    def policy_arrays(self) -> Arrays:
        """What a policy file stores: copies of NumPy arrays of finite numbers, by name."""
        return {}

    def checkpoint_arrays(self) -> Arrays:
        """All that is needed to carry on exactly from the end of an episode."""
        return self.policy_arrays()

    def restore(self, arrays: Arrays) -> None:  # noqa: B027
        """Start from a policy's or a checkpoint's arrays. Raises ValueError if they do not fit."""


def load_arrays(views: Arrays, arrays: Arrays) -> None:
    """Raises ValueError, and changes nothing, unless every view has an array of its shape and type."""
    for name, view in views.items():
        if name not in arrays or (arrays[name].shape, arrays[name].dtype) != (view.shape, view.dtype):
            raise ValueError(f'`{name}` should be {view.dtype} with the shape {view.shape} that the settings imply')
    for name, view in views.items():
        view[...] = arrays[name]
