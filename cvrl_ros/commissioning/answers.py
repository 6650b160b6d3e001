"""The owner's answers: typed once, and kept in a file that the owner may correct."""

import sys
from pathlib import Path

from cvrl_ros.commissioning.questions import Question
from cvrl_ros.errors import BadInput
from cvrl_ros.storage.files import write_atomically
from cvrl_ros.storage.yaml_text import read_yaml


class Answers:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._texts = read_yaml(path, 'file of answers') if path.exists() else {}
        self.was_asked = False

    def ask(self, question: Question) -> float | str:
        self.was_asked = True
        if question.name not in self._texts:
            self._texts[question.name] = self._typed(question)
            lines = (f'{name}: {text}\n' for name, text in self._texts.items())
            write_atomically(self._path, ''.join(lines).encode())
        try:
            return question.read(str(self._texts[question.name]))
        except BadInput as error:
            raise BadInput(f'{self._path}: {error}') from None

    def _typed(self, question: Question) -> str:
        choices = f' ({"or " if question.most else ""}{", ".join(question.words)})' if question.words else ''
        default = f' [{question.default}]' if question.default else ''
        while True:
            print(f'{question.text}{choices}{default}: ', end='', file=sys.stderr, flush=True)
            line = sys.stdin.readline() if sys.stdin else ''
            if not (line and sys.stdin.isatty()):
                print(line.strip(), file=sys.stderr)
            if not line:
                raise BadInput(f'{question.name}: has no answer. Run this in a terminal, or give a complete --rig.')
            try:
                question.read(line)
                return line.strip() or question.default
            except BadInput as error:
                if not sys.stdin.isatty():  # The lines that follow are meant for other questions.
                    raise
                print(error, file=sys.stderr)
