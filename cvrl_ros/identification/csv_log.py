"""Reads a log from a table of text, as people and spreadsheets save them."""

import csv
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from cvrl_ros.analysis.joint_table import EFFORT_SUFFIX
from cvrl_ros.errors import BadInput
from cvrl_ros.identification.log import JOINTS, Log
from cvrl_ros.identification.samples import MOST_SAMPLES, checked_log, holding_after
from cvrl_ros.storage.inputs import CSV_LOG

_SEPARATORS = ';\t|, '  # the likelier first: the last two also stand in and beside numbers
_HEAD_LINES = 200
_DFKI_COLUMNS = ['time', 'pos_meas1', 'pos_meas2', 'tau_con1', 'tau_con2']  # of the double_pendulum project
_TOPIC_ECHO = re.compile(r'\d+,\d{1,9},[^,]*,[A-Za-z_/][^,]*,')  # seconds, nanoseconds, a frame and a joint's name
_MONITOR_STAMP = re.compile(r'^\d\d:\d\d:\d\d\.\d{3} -> ')
_MONITOR_LABEL = re.compile(r'([A-Za-z_]\w*): ?(?=[-+.\d]|nan)')
_NUMBER = re.compile(r'[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?')
_DECIMAL_COMMA_BETWEEN_SPACES = re.compile(r'(?<![^ ])[^ ,]+,[^ ,]+(?= )')
_MISSING = {'', '-', 'nan', 'na', 'n/a', '#n/a', 'null', 'none'}
_UNIT_IN_BRACKETS = re.compile(r'\s*[(\[].*')
_OTHER_UNIT = re.compile(
    r'°|(?<![a-z])(deg(ree)?s?|revs?|turns|counts|ticks|[muμn]s(ec)?|(milli|micro|nano)s(econds)?|mn.?m|n.?[cm]m)(?![a-z])'
)

KnownColumns = Callable[[list[str]], Iterator[list[str]]]
Row = tuple[int, list[str]]
Table = tuple[np.ndarray, np.ndarray]
"""The lines' numbers, and their values."""


def read_csv_log(path: Path, names: list[str] | None, joints: Sequence[str], driven_joint: str) -> Log:
    """`names` are those in the header, or the columns' numbers, from 1. A lone torque is the driven joint's."""
    text = CSV_LOG.read(path).decode('utf-8-sig', errors='replace')
    if '\0' in text:
        raise BadInput(f'{path}: not UTF-8 text. Save it as "CSV UTF-8", or give a bag.')
    lines = text.splitlines()
    if len(lines) - lines.count('') > _HEAD_LINES + MOST_SAMPLES:
        raise BadInput(f'{path}: a log has at most {MOST_SAMPLES:,} samples. Cut it: a minute of motion is enough.')
    if lines and all(map(_TOPIC_ECHO.match, lines[:2])):
        raise BadInput(
            f'{path}: this is the output of `ros2 topic echo --csv`, which does not say which numbers are efforts. '
            'Record with `ros2 bag record` and give the bag, or write a table of time, two angles and torque.'
        )
    source = str(path)
    if plain := _without_monitor_marks(lines):
        source += " (text from Arduino's serial monitor)"
    known = partial(_known_columns, joints=joints, driven=joints[JOINTS.index(driven_joint)])
    try:
        return _read(source, plain or lines, names, known, driven_joint)
    except csv.Error as error:
        raise BadInput(f'{path}: not a table: {error}. Check its quotation marks.') from error


def _known_columns(header: list[str], joints: Sequence[str], driven: str) -> Iterator[list[str]]:
    """The sets of names that need no --columns."""
    yield ['time', *joints, 'effort']
    yield ['time', *joints, *(joint + EFFORT_SUFFIX for joint in joints)]
    yield ['time', *joints, driven + EFFORT_SUFFIX]
    yield _DFKI_COLUMNS

    def plotted(quantity: str, chosen: Sequence[str]) -> list[str]:
        return [cell for joint in chosen for cell in header if cell.endswith(f'/{joint}/{quantity}')]

    # PlotJuggler names its columns by topic. The torque is a joint state's effort, or else the only other column.
    time_and_angles = ['__time', *plotted('position', joints)]
    others = [cell for cell in header if cell and cell not in time_and_angles]
    for torques, count in ((plotted('effort', joints), 2), (plotted('effort', [driven]), 1), (others, 1)):
        if len(time_and_angles) == 3 and len(torques) == count:
            yield time_and_angles + torques


def _without_monitor_marks(lines: list[str]) -> list[str] | None:
    """Arduino's monitor may put its own clock before each line, and its plotter a label before each number."""
    head = lines[:_HEAD_LINES]
    labels = max(
        counts := Counter(tuple(_MONITOR_LABEL.findall(line)) for line in head), key=counts.__getitem__, default=()
    )
    if len(labels) < 4 and not any(map(_MONITOR_STAMP.match, head)):
        return None
    lines = [_MONITOR_STAMP.sub('', line) for line in lines]
    if len(labels) < 4:
        return lines
    rows = [number for number, line in enumerate(lines) if tuple(_MONITOR_LABEL.findall(line)) == labels]
    # The first sample gives way to the header, so that every line keeps its number.
    lines[rows[0]] = re.sub(r': ?[^\s,;]+', '', lines[rows[0]])
    for number in rows[1:]:
        lines[number] = _MONITOR_LABEL.sub('', lines[number])
    return lines


def _read(source: str, lines: list[str], names: list[str] | None, known: KnownColumns, driven_joint: str) -> Log:
    separator = _sniff_separator(lines[:_HEAD_LINES])
    head = list(_rows(lines[:_HEAD_LINES], separator))
    first = next((index for index, (_, cells) in enumerate(head) if _is_sample(cells)), None)
    if first is None:
        raise BadInput(
            f'{source}: none of its first {_HEAD_LINES} lines holds four numbers. Give a table of time in seconds, '
            'two angles and torque, separated by commas, semicolons or tabs.'
        )
    width = len(head[first][1])
    # Rows just before it that hold several numbers are samples with a bad cell, and not part of the heading.
    while first and _count_numbers(head[first - 1][1]) >= 2:
        first -= 1
    heading = [cells for _, cells in head[:first]]
    columns = _find_columns(source, heading, names, known, width)
    rows = islice(_rows(lines, separator), first, None)
    plain = _plain_table(lines, head[first][0], separator, columns, width)
    numbers, table = plain or _table(source, rows, heading, columns, width)
    _check_order(source, numbers, table[:, 0])
    torques = table[:, 3:]
    if any(cell.endswith((EFFORT_SUFFIX, '/effort')) for row in heading for cell in row[columns[-1] :][:1]):
        torques = holding_after(table[:, 0], torques)  # as in the joint states that they were exported from
    if len(columns) == 4:
        torques = torques * [joint == driven_joint for joint in JOINTS]
    return checked_log(source, table[:, 0], table[:, 1:3], torques, [])


def _sniff_separator(lines: list[str]) -> str:
    """From the plainest sample alone, since titles and remarks would mislead the sniffer."""
    samples = [line for line in lines if len(re.findall(r'\d+', line)) >= 4]
    sample = min(reversed(samples), key=lambda line: sum(map(str.isalpha, line)), default='')
    sample = _DECIMAL_COMMA_BETWEEN_SPACES.sub('0', sample[:2000] + ' ')
    sniffer = csv.Sniffer()
    sniffer.preferred = list(_SEPARATORS)
    return sniffer.sniff(sample, _SEPARATORS).delimiter


def _rows(lines: list[str], separator: str) -> Iterator[Row]:
    reader = csv.reader((line.strip(' ') for line in lines), delimiter=separator, skipinitialspace=True)
    for row in reader:
        if any(cells := [cell.strip() for cell in row]):
            yield reader.line_num, cells


def _count_numbers(cells: list[str]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)


def _is_sample(cells: list[str]) -> bool:
    """Where signals have rows of their own, a row may hold only a time and one value."""
    numbers = _count_numbers(cells)
    return numbers >= 4 or (numbers >= 2 and numbers + cells.count('') >= 4 and _count_numbers(cells[:1]) == 1)


def _find_columns(
    source: str, heading: list[list[str]], names: list[str] | None, known: KnownColumns, width: int
) -> list[int]:
    for index, header in reversed(list(enumerate(heading))):
        for wanted in [names] if names else known(header):
            matches = [[n for n, cell in enumerate(header) if _is_called(cell, name)] for name in wanted]
            if not all(matches):
                continue
            for name, (column, *twins) in zip(wanted, matches, strict=True):
                if twins:
                    raise BadInput(f'{source}: several columns are called `{name}`. Rename all but one.')
                label = ' '.join(row[column] for row in heading[index:] if column < len(row))
                if unit := _OTHER_UNIT.search(label.casefold()):
                    raise BadInput(f'{source}: `{label}` is in {unit[0]}. Convert to seconds, radians and N·m.')
            if any(header[width + 1 :]) or len(header) < width - 1:
                raise BadInput(
                    f'{source}: the header has {len(header)} cells and the first row {width}. '
                    'With decimal commas, separate the columns by semicolons.'
                )
            return [column for (column,) in matches]
    if names and all(name.isdecimal() and 0 < int(name) <= width for name in names):
        return [int(name) - 1 for name in names]
    widest = max(reversed(heading), key=len, default=['no header'])
    found = ', '.join(widest)[:400]
    problem = f'no header has all of {", ".join(names)}' if names else 'its columns are not known'
    raise BadInput(
        f'{source}: {problem} (found: {found}). '
        'Give their names, or numbers from 1, as --columns TIME,ANGLE1,ANGLE2,[TORQUE1,]TORQUE2.'
    )


def _is_called(cell: str, name: str) -> bool:
    title = cell.lstrip('#% ').casefold()
    return name.casefold() in (cell.casefold(), title, _UNIT_IN_BRACKETS.sub('', title))


def _plain_table(lines: list[str], first_line: int, separator: str, columns: list[int], width: int) -> Table | None:
    """NumPy is ten times as fast, on a table with nothing but numbers in it."""
    numbers = np.arange(first_line, len(lines) + 1)
    with suppress(ValueError):
        table = np.loadtxt(lines, delimiter=separator, comments=None, skiprows=first_line - 1)
        if table.shape == (len(numbers), width) and max(columns) < width:
            return numbers, table[:, columns]
    return None


def _table(source: str, rows: Iterator[Row], heading: list[list[str]], columns: list[int], width: int) -> Table:
    """Remarks are skipped, and a row of totals is a sample without a time."""
    numbers = []
    values = []
    marks = {}
    for number, cells in rows:
        chosen = [cells[column] if column < len(cells) else '' for column in columns]
        timed = any(map(str.isdigit, chosen[0]))
        if cells in heading or ((cells[0].startswith('#') or not timed) and _count_numbers(cells) < 2):
            continue
        if any(cells[width:]):
            raise BadInput(f'{source}: line {number} has {len(cells)} cells, and the first row {width}. Correct it.')
        for cell in chosen if timed else [''] * len(columns):
            if _NUMBER.fullmatch(cell):
                values.append(float(cell.replace(',', '.').replace('−', '-')))
                marks[',' in cell, '.' in cell] = f'`{cell}` on line {number}'
            elif cell.casefold() in _MISSING:
                values.append(math.nan)
            else:
                raise BadInput(
                    f'{source}: line {number}: `{cell[:40]}` is not a plain number. '
                    'Give seconds, radians and N·m, without units or thousands separators.'
                )
        numbers.append(number)
    if (comma := marks.get((True, False))) and (point := marks.get((False, True))):
        raise BadInput(f'{source}: {comma} and {point} differ in their decimal mark. Use one, and no thousands mark.')
    return np.array(numbers), np.reshape(values, (-1, len(columns)))


def _check_order(source: str, numbers: np.ndarray, time: np.ndarray) -> None:
    """Sorting would shuffle two recordings into each other, so only small steps back are left to it."""
    timed = np.isfinite(time)
    steps = np.diff(time[timed])
    sizes = np.abs(steps[steps != 0])
    if len(sizes) and (back := steps < -20 * np.median(sizes)).any():
        raise BadInput(
            f'{source}: line {numbers[timed][back.argmax() + 1]}: time jumps back by {-steps[back][0]:g}. '
            'Keep one recording in each file, sorted by time.'
        )
