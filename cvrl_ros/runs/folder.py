"""A run's folder: never overwritten by another run, and resumed by the same one."""

import json
import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import count, filterfalse, takewhile
from pathlib import Path
from typing import Any, NamedTuple, Self

from cvrl_ros.agents.policy import Policy
from cvrl_ros.errors import BadInput
from cvrl_ros.runs.episode_shelf import Shelf
from cvrl_ros.runs.episode_table import EpisodeTable
from cvrl_ros.runs.episodes import EpisodeLog
from cvrl_ros.runs.learner import Learner
from cvrl_ros.runs.plan import Run
from cvrl_ros.runs.summary import summary_text
from cvrl_ros.storage.files import check_writable, locked, refusal, remove_drafts, write_atomically
from cvrl_ros.storage.validation import validate
from cvrl_ros.storage.yaml_text import dump_yaml, parse_yaml, read_yaml

_RESULTS = ('episodes.csv', 'policy.npz', 'policies', 'checkpoints', 'report.html', 'summary.json', 'bag')
_REPORT_BYTES = 4 * 2**20
_EPISODES_TO_SHELVE = 500  # Fewer are not worth a file for each seed.


class Snapshot(NamedTuple):
    policies: dict[Path, Policy]
    new_episodes: dict[int, EpisodeLog]
    """Since the last write that succeeded."""
    to_shelve: dict[int, bytes]


class RunFolder:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.path = run.folder
        self.description, self.report = self.path / 'run.yaml', self.path / 'report.html'
        self._summary, self._checkpoints = self.path / 'summary.json', self.path / 'checkpoints'
        self._saved_episodes = Counter[int]()
        self._table = EpisodeTable(self.path / 'episodes.csv', run.seeds)
        self._shelves: dict[int, Shelf] = {}

    def check(self) -> None:
        """Refuse a folder that this run may not use. Changes nothing."""
        check_writable(self.path, self.path)
        if not os.path.exists(self.description):
            if found := [name for name in _RESULTS if os.path.lexists(self.path / name)]:
                raise self._refusal(f'already holds {found[0]}, which is not of this run')
            return
        try:
            held = read_yaml(self.description, 'run description')
        except BadInput as error:
            raise self._refusal('already holds a run.yaml that is damaged, or not of a run') from error
        wanted = parse_yaml(dump_yaml(self.run.identity()), 'this run')
        # By their meaning, as a description from before a key was added lacks that key.
        for key, ours in (('settings', self.run.settings), ('rig', self.run.rig)):
            with suppress(BadInput):
                if validate(type(ours), held.get(key), key) == ours:
                    del wanted[key]
        if differing := [key for key in wanted if held.get(key) != wanted[key]]:
            raise self._refusal(f'already holds a different run (in {", ".join(differing)})')
        finished = self.summary()
        seed = self.run.seeds[0]
        if self.run.repeatable:
            return
        if finished or (self.policy_path(seed).exists() and not self._read_checkpoint(seed)):
            raise self._refusal('already holds a finished real-time run, which cannot be repeated exactly')

    def __enter__(self) -> Self:
        """Lock the folder, and describe the run in it."""
        self.check()
        self._removals: list[Callable[[], None]] = [] if self.path.exists() else [self.path.rmdir]
        with ExitStack() as lock:
            lock.enter_context(locked(self.path))
            if self.description.exists():
                for folder in {self.path, self._checkpoints, self.policy_path(0).parent}:
                    remove_drafts(folder)
            else:
                write_atomically(self.description, dump_yaml(self.run.describe()).encode())
                self._removals.insert(0, self.description.unlink)
            self._lock = lock.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._table.close()
        self._lock.close()

    def abandon(self) -> None:
        """For a run that never began: takes back what entering made, so that the folder can take another."""
        with suppress(OSError):
            for remove in self._removals:
                remove()

    def learners(self) -> list[Learner]:
        """One for each seed, each where an earlier attempt left it."""
        learners = [Learner(self.run, seed) for seed in self.run.seeds]
        for learner in learners:
            if checkpoint := self._read_checkpoint(learner.seed):
                self._shelves[learner.seed] = self._shelf_of(learner.seed, checkpoint)
                learner.resume(checkpoint, self._shelves[learner.seed])
        return learners

    def played_episodes(self) -> int:
        """Of the first seed, without making its agent."""
        seed = self.run.seeds[0]
        checkpoint = self._read_checkpoint(seed)
        return (
            len(EpisodeLog(checkpoint.arrays['episodes'].flat, self._shelf_of(seed, checkpoint))) if checkpoint else 0
        )

    def save(self, learners: Sequence[Learner], *, resumable: bool = True) -> None:
        self.write(self.snapshot(learners, resumable=resumable))

    def snapshot(self, learners: Sequence[Learner], *, resumable: bool = True) -> Snapshot:
        """What `write` needs, which stays as it is while the learners go on."""
        policies = {}
        to_shelve = {}
        for learner in learners:
            episodes = learner.episodes
            episodes.leave_to(self._shelves.get(learner.seed, episodes.shelf))
            # A lone learner may have learned from part of an episode.
            if len(learners) == 1 or len(learner.episodes) > self._saved_episodes[learner.seed]:
                if resumable:
                    policies[self._checkpoint(learner.seed)] = learner.checkpoint()
                if resumable and len(episodes.numbers) >= _EPISODES_TO_SHELVE * EpisodeLog.WIDTH:
                    to_shelve[learner.seed] = episodes.numbers.tobytes()
                policies[self.policy_path(learner.seed)] = learner.policy()
        new = {each.seed: each.episodes.since(self._saved_episodes[each.seed]) for each in learners}
        return Snapshot(policies, new, to_shelve)

    def write(self, snapshot: Snapshot) -> None:
        from cvrl_ros.agents.policy_file import write_policy

        for path, policy in snapshot.policies.items():
            write_policy(path, policy)
        new = snapshot.new_episodes
        self._table.extend(new)
        self._saved_episodes.update({seed: len(episodes) for seed, episodes in new.items()})
        for seed, content in snapshot.to_shelve.items():
            self._shelves[seed] = (self._shelves.get(seed) or self._shelf_of(seed)).extended(content)

    def finish(self, summary: dict[str, Any]) -> None:
        write_atomically(self._summary, json.dumps(summary, indent=2).encode())
        shutil.rmtree(self._checkpoints, ignore_errors=True)

    def summary(self) -> dict[str, Any] | None:
        """Only a finished run has one."""
        if not self._summary.exists():
            return None
        for path in map(self.policy_path, self.run.seeds):
            if not path.exists():
                raise self._refusal(f'already holds this run, finished, but {path.name} is gone')
        try:
            summary = json.loads(self._summary.read_bytes()) | self.locations() | {'report': str(self.report)}
            summary_text(summary)
        except (OSError, ValueError, TypeError, KeyError) as error:
            raise self._refusal('already holds this run, finished, but summary.json is damaged') from error
        return summary

    def locations(self) -> dict[str, str]:
        """For the summary. The folder may have been moved since that was written."""
        policy = self.policy_path(self.run.seeds[0])
        return {'out': str(self.path), 'policy': str(policy if len(self.run.seeds) == 1 else policy.parent)}

    def policy_path(self, seed: int) -> Path:
        return self.path / ('policy.npz' if len(self.run.seeds) == 1 else f'policies/seed-{seed}.npz')

    def _checkpoint(self, seed: int) -> Path:
        return self._checkpoints / f'seed-{seed}.npz'

    def _shelf_of(self, seed: int, checkpoint: Policy | None = None) -> Shelf:
        size, checksum = map(int, checkpoint.arrays.get('shelf', (0, 0)) if checkpoint else (0, 0))
        return Shelf(self._checkpoint(seed).with_suffix('.episodes'), size, checksum)

    def _read_checkpoint(self, seed: int) -> Policy | None:
        from cvrl_ros.agents.policy_file import read_policy

        path = self._checkpoint(seed)
        if not path.exists():
            return None
        with suppress(BadInput, ValueError, TypeError):
            checkpoint = read_policy(path)
            if 'episodes' in checkpoint.arrays and checkpoint.settings == self.run.settings:
                if (shelf := self._shelf_of(seed, checkpoint)).is_whole():
                    return checkpoint
                path = shelf.path
        raise self._refusal(f'checkpoints/{path.name} is damaged or not of this run, which cannot go on without it')

    def _refusal(self, problem: str) -> BadInput:
        return refusal(self.path, problem)


def has_room_to_save(folder: Path, policy_bytes: int) -> bool:
    """For a policy, a checkpoint, the draft of either, and the report."""
    with suppress(OSError):  # Checkpoints go when the run ends.
        size = max([policy_bytes, *(path.stat().st_size for path in folder.glob('checkpoints/*.npz'))])
        return shutil.disk_usage(folder).free > 3 * size + _REPORT_BYTES
    return True


def recorded_bags(folder: Path) -> list[Path]:
    """Oldest first. A resumed run records beside its earlier bags."""
    return list(takewhile(Path.exists, _bag_paths(folder)))


def unused_bag_path(folder: Path) -> Path:
    return next(filterfalse(Path.exists, _bag_paths(folder)))


def _bag_paths(folder: Path) -> Iterator[Path]:
    return (folder / ('bag' if number == 1 else f'bag-{number}') for number in count(1))
