"""setup.json: how far a setup has come. It is what lets one carry on, and other programs may watch it."""

import json
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from cvrl_ros.errors import CvrlError
from cvrl_ros.storage.files import refusal, write_atomically

FILE_NAME = 'setup.json'
State = Literal['waiting', 'running', 'done', 'failed', 'stopped']


class Step(BaseModel):
    name: str
    state: State = 'waiting'
    text: str = ''
    """The latest line of progress, and in the end the result in a sentence."""
    result: dict[str, Any] = {}


class Record(BaseModel):
    format_version: Literal[1] = 1
    rig: str = ''
    task: str = ''
    request: str = ''
    """A digest of the rig as measured, the task and the cap on effort."""
    state: State = 'waiting'
    pid: int = 0
    updated: float = 0.0
    """Unix time."""
    steps: list[Step] = []
    launch: str = ''


class Journal:
    """`show` gets the step and its latest line, whenever they change."""

    def __init__(self, folder: Path, show: Callable[[str], object] = lambda line: None) -> None:
        self._show = show
        self._path = folder / FILE_NAME
        # Lines come while the motor is live, when a slow disk must not hold the control loop up.
        self._writer = ThreadPoolExecutor(1)
        self._current: Step | None = None
        try:
            self.record = Record.model_validate(json.loads(self._path.read_bytes()))
        except FileNotFoundError:
            self.record = Record()
        except (OSError, ValueError, ValidationError):
            raise refusal(folder, f'holds a {FILE_NAME} that is damaged, or not of a setup') from None

    def step(self, name: str) -> Step:
        for step in self.record.steps:
            if step.name == name:
                return step
        self.record.steps.append(Step(name=name))
        return self.record.steps[-1]

    def do(self, name: str, work: Callable[[], tuple[str, dict[str, Any]]]) -> dict[str, Any]:
        """Returns the step's result, and works only if there is none yet. `work` gives a sentence and that result."""
        step = self.step(name)
        if step.state == 'done':
            _print(f'{name}: done before. {step.text}')
            return step.result
        self._current = step
        step.state = self.record.state = 'running'
        step.text = ''
        self._show(name)
        self.save()
        try:
            step.text, step.result = work()
            step.state = 'done'
            _print(f'{name}: {step.text}')
        except CvrlError as error:
            step.state = self.record.state = 'failed'
            step.text = str(error)
            raise
        except BaseException:
            step.state = self.record.state = 'stopped'
            raise
        finally:
            self._show(f'{name}: {step.text or step.state}')
            self._current = None
            self.save()
        return step.result

    def say(self, line: str) -> None:
        if self._current:
            self._current.text = line
            self._show(f'{self._current.name}: {line}')
            self._writer.submit(write_atomically, self._path, self._content())
        _print(f'{self._current.name}: {line}' if self._current else line)

    def save(self) -> None:
        self._writer.submit(write_atomically, self._path, self._content()).result()

    def _content(self) -> bytes:
        self.record.pid = os.getpid()
        self.record.updated = time.time()
        return self.record.model_dump_json(indent=2).encode()


def _print(line: str) -> None:
    with suppress(OSError):  # The job goes on if nobody reads it any more.
        print(line, file=sys.stderr, flush=True)
