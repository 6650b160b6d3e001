"""`cvrl identify`, from the files that it reads to those that it writes."""

from __future__ import annotations

import itertools
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cvrl_ros import load_rig
from cvrl_ros.bags.options import check_bag_path, split_joints
from cvrl_ros.errors import BadInput
from cvrl_ros.rigs.acrobot import AcrobotRig
from cvrl_ros.rigs.loading import parse_rig
from cvrl_ros.storage.files import check_writable, write_atomically
from cvrl_ros.storage.inputs import CSV_LOG

if TYPE_CHECKING:
    from cvrl_ros.identification.log import Log

HORIZONS = 0.2, 0.5
_BAG_SUFFIXES = '.mcap', '.db3', '.zstd', '.bag'


def parse_columns(columns: str) -> list[str]:
    names = [name.strip() for name in columns.split(',')]
    if len(names) not in (4, 5) or len(set(names) - {''}) < len(names):
        raise BadInput(
            f'columns: give four or five different ones, TIME,ANGLE1,ANGLE2,[TORQUE1,]TORQUE2, not `{columns}`'
        )
    return names


def parse_joints(joints: str) -> list[str]:
    names = split_joints(joints)
    if len(names) != 2 or len(set(names)) != 2:
        raise BadInput(f"joints: give two different names, the shoulder's and then the elbow's, not `{joints}`")
    return names


def read_log(
    path: str | Path,
    names: list[str] | None = None,
    driven_joint: str = 'elbow',
    topic: str | None = None,
    joints: Sequence[str] = ('shoulder', 'elbow'),
) -> Log:
    """A wrong path is refused before the slow imports."""
    path = Path(os.path.expanduser(path))
    if os.path.isdir(path) or path.suffix in _BAG_SUFFIXES or path.name == 'metadata.yaml':
        check_bag_path(path)
        from cvrl_ros.identification.bag_log import read_bag_log

        return read_bag_log(path, topic, joints, driven_joint)
    CSV_LOG.check(path)
    from cvrl_ros.identification.csv_log import read_csv_log

    return read_csv_log(path, names, joints, driven_joint)


def identify(
    log: str,
    rig: str,
    out: str,
    columns: str | None = None,
    validate: str | None = None,
    topic: str | None = None,
    joints: str | None = None,
) -> dict[str, Any]:
    """Writes the rig file and its report, and returns the summary."""
    template = load_rig(rig)
    path = Path(os.path.expanduser(out))
    if not isinstance(template, AcrobotRig):
        raise BadInput(f'{rig}: kind: only an Acrobot or Pendubot can be identified. Give one such as acrobot_bench.')
    _check_free(path)
    names = parse_columns(columns) if columns is not None else None
    choices = names, template.driven_joint, topic, template.joint_names if joints is None else parse_joints(joints)
    fitted_log = read_log(log, *choices)
    other_log = read_log(validate, *choices) if validate else None

    from cvrl_ros.identification import fit, judgement, motor, prediction, report, rig_file

    print(f'fitting {len(fitted_log.time):,} samples over {fitted_log.time[-1]:.1f} s', file=sys.stderr)
    result = judgement.trusted_fit(motor.with_duties(fitted_log, template), template)
    result = rig_file.in_units_of_the_new_file(result, template)
    content = rig_file.describe_fitted_rig(result, template)
    parse_rig({'name': path.stem, **content}, f'the fit of {log}, in the template {rig}')
    predictions = {'fit': prediction.predict(result.terms, result.log)}
    if other_log:
        other_log = motor.with_duties(other_log, template) if result.log.duties else other_log
        predictions['validation'] = prediction.predict(fit.adapted_to(other_log, result), other_log)
    logs = [each.log for each in predictions.values()]
    summary = {
        'rig': str(path),
        'report': str(_report_path(path)),
        'terms': {
            name: {'value': value, 'standard_error': error, 'unit': unit}
            for name, value, error, unit in rig_file.term_rows(result)
        },
        'variation': content['variation'],
        'errors': {
            role: {f'{seconds:g}': each.error_after(seconds) for seconds in HORIZONS}
            for role, each in predictions.items()
        },
        'warnings': [
            *(f'{each.source}: {warning}' for each in logs for warning in each.warnings),
            *judgement.warnings_about(result, template),
            *(judgement.warnings_about_validation(result, *predictions.values()) if other_log else []),
        ],
    }
    _check_free(path)
    write_atomically(path, rig_file.rig_text(result, content).encode())
    report.report_page(summary, predictions).write(Path(summary['report']))
    return summary


def summary_text(summary: dict[str, Any]) -> str:
    lines = [
        f'Open-loop angle error on the {role} log: '
        + ', '.join(f'{error:.3f} rad after {seconds} s' for seconds, error in errors.items())
        + '.'
        for role, errors in summary['errors'].items()
    ]
    return '\n'.join([*lines, f'Rig file: {summary["rig"]}', f'Report: {summary["report"]}'])


def _check_free(path: Path) -> None:
    check_writable(path.parent, path)
    if os.path.lexists(path):
        raise BadInput(f'{path}: it exists, and is never overwritten. Give --out the name of a new file.')


def _report_path(rig: Path) -> Path:
    names = itertools.chain([f'{rig.stem}.html'], (f'{rig.stem}-{number}.html' for number in itertools.count(2)))
    return next(path for path in map(rig.with_name, names) if path != rig and not os.path.lexists(path))
