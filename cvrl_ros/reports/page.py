"""A report: one HTML file that needs nothing else. Every text is escaped, so names stay text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Literal, Protocol, SupportsInt

import jinja2

import cvrl_ros
from cvrl_ros.storage.files import write_atomically

MOST_ROWS = 200


class Block(Protocol):
    template: ClassVar[str]
    """The file in templates/ that draws it, where it is called `block`."""


@dataclass(frozen=True)
class Finding:
    text: str
    level: Literal['good', 'note', 'warning'] = 'note'


@dataclass(frozen=True)
class Table:
    template: ClassVar[str] = 'table.html'

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    """Past `MOST_ROWS`, the page only says how many more there are."""
    size: Literal['full', 'half'] = 'half'


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]
    """A section with none is left out."""
    text: str = ''


@dataclass(frozen=True)
class Page:
    title: str
    subtitle: str
    findings: Sequence[Finding]
    sections: Sequence[Section]
    headlines: Mapping[str, str] = field(default_factory=dict)
    """A few figures in large type, by their labels."""

    def write(self, path: Path) -> None:
        template = templates().get_template('page.html')
        text = template.render(page=self, most_rows=MOST_ROWS, version=cvrl_ros.__version__)
        write_atomically(path, text.encode(errors='replace'))  # a path need not be valid Unicode


def templates(*packages: str) -> jinja2.Environment:
    """The reports' own, and those of these packages."""
    return jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(name) for name in (*packages, __package__)]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )


def counted(count: SupportsInt, noun: str) -> str:
    return f'{int(count):,} {noun}{"s" * (int(count) != 1)}'
