"""Accuracy and speed of `cvrl identify`: on real logs beside their owners' model, and on virtual rigs.

With --rough DIR it measures instead how often the written `variation` covers the error on hidden rough rigs. Their
recordings are kept in DIR, so the same command carries on after an interruption.
"""

import argparse
import contextlib
import io
import itertools
import math
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy.signal import savgol_filter

from cvrl_ros import load_rig
from cvrl_ros.errors import BadInput, CvrlError
from cvrl_ros.hardware.arduino.protocol import FULL_DUTY
from cvrl_ros.hardware.arduino.units import BoardUnits
from cvrl_ros.hardware.virtual.roughness import Roughness
from cvrl_ros.identification.job import HORIZONS, identify, read_log
from cvrl_ros.identification.judgement import trusted_fit
from cvrl_ros.identification.log import Log, interpolate
from cvrl_ros.identification.samples import checked_log
from cvrl_ros.identification.terms import Terms
from cvrl_ros.rigs.acrobot import AcrobotRig
from cvrl_ros.rigs.loading import describe_rig, parse_rig
from cvrl_ros.rigs.schema import Rig
from cvrl_ros.simulation.dynamics import BODIES, draw_physics, new_blocks
from cvrl_ros.simulation.model import pack_model
from hardware.hidden_rigs import HiddenRig, set_up
from rig_builders import varied_bench

REAL_LOGS = Path(__file__).resolve().parents[2] / 'shared' / 'data' / 'rig-logs'
HELD_OUT = {'C1_elbow.csv': math.inf, 'C1_swingup_ilqr.csv': 4.5}
FITTED_LOGS = 'C1_both.csv', 'C1_swingup_ilqr.csv', 'C1_swingup_mcpilco.csv'
FAULTS = 'none', 'saturation', 'motor off', 'crash', 'noisy stamps', 'glitches'
_FIRST_SEED = 1000  # lower seeds were used while the method was written


def open_loop_errors(rig: Rig, log: Log, until: float = math.inf) -> list[float]:
    """Through the rig file and `rollout` alone, so with no correction of the log's zero."""
    dt = 0.001
    grid = np.arange(0, min(until, log.time[-1]), dt)
    angles = interpolate(grid, log.time, log.angles)
    states = np.hstack([angles, savgol_filter(angles, 41, 3, 1, dt, axis=0)])
    torques, steps = log.means(log.torques, grid - rig.delay), [round(horizon / dt) for horizon in HORIZONS]
    starts = np.arange(0, len(grid) - steps[-1], round(0.05 / dt))
    played = rig.rollout(states[starts], torques[starts[:, None] + np.arange(steps[-1])], dt)
    return [float(np.sqrt(np.mean((played[:, step, :2] - angles[starts + step]) ** 2))) for step in steps]


def terms_of(rig: Rig) -> Terms:
    bodies = new_blocks(BODIES)[0]
    draw_physics(pack_model(rig)[0], bodies, 0)
    own, coupling, weight, viscous, coulomb = (
        bodies[name][:2, 0] for name in ('own_inertia', 'coupling', 'weight', 'viscous', 'coulomb')
    )
    cross = bodies['cross_inertia'][0]
    inertias = own.sum() - 2 * cross, own[1], coupling[1], cross - own[1]
    return Terms(*inertias, *weight, *viscous, *coulomb * math.pi / 2)._replace(delay=rig.delay)


def term_error(found: Terms, true: Terms) -> float:
    return float(np.max(np.abs(found.rigid_body - true.rigid_body) / true.sizes))


def shortfalls(fitted: Rig, true: Terms) -> dict[str, tuple[float, float]]:
    """For each term, how far the truth is from the file, and the `variation` that should cover that."""
    found = terms_of(fitted.behind_the_board())
    variation = fitted.variation
    # The rotor's coupling may be nothing, so its error is a share of the inertias beside it.
    sizes = found._replace(rotor_coupling=found.mean_inertia).rigid_body
    errors = np.abs(true.rigid_body - found.rigid_body) / sizes
    rows = {name: (error, variation.dynamics) for name, error in zip(Terms._fields, errors, strict=False)}
    frictions = [each.coulomb + each.viscous / found.swing_time for each in (true, found)]
    for name, error in zip(fitted.joint_names, np.abs(frictions[0] / (frictions[1] + 1e-12) - 1), strict=True):
        rows[f'{name}_friction'] = error, variation.friction
    return rows | {'delay': (abs(true.delay - found.delay), variation.delay)}


def print_coverage(cases: list[dict[str, tuple[float, float]]]) -> None:
    for name in cases[0]:
        errors, widths = np.array([case[name] for case in cases]).T
        print(
            f'  {name:<18} covered in {np.sum(errors <= widths)} of {len(cases)}; error: median '
            f'{np.median(errors):.4f}, 90 % {np.quantile(errors, 0.9):.4f}; variation: median {np.median(widths):.4f}'
        )
    covered = sum(all(error <= width for error, width in case.values()) for case in cases)
    print(f'  every term at once in {covered} of {len(cases)}')


def excited(seed: int, folder: Path) -> Path | None:
    """The recording that `cvrl setup` fits first, for either task in turn. None if setup stops before it."""
    hidden = HiddenRig.drawn(seed)
    if not (folder / 'ended').exists():
        hidden.write_answers(folder)
        with contextlib.suppress(CvrlError), contextlib.redirect_stderr(io.StringIO()):
            task = 'hold' if seed % 8 >= 4 else 'reach'
            set_up(hidden.board(), folder, task=task, interrupted=(folder / 'excite/bag').exists)
        (folder / 'ended').touch()
    return folder / 'excite' if (folder / 'excite/bag').exists() else None


def _rough_rigs(out: Path, seeds: list[int]) -> None:
    cases = []
    motors = []
    backlashes = []
    for seed in seeds:
        if not (log := excited(seed, out / f'rig_{seed}')):
            print(f'rig {seed}: setup made no recording')
            continue
        try:
            fitted = _identified(log, log / 'rig.yaml')
        except BadInput as refusal:
            print(f'rig {seed}: {refusal}')
            continue
        truth = HiddenRig.drawn(seed).truth
        roughness = Roughness.draw(seed)
        ours, true = BoardUnits(fitted), BoardUnits(truth)
        # No motion shows the size of a N·m, and no controller needs it.
        terms = terms_of(truth).scaled(ours.full_effort / true.full_effort)
        cases.append(shortfalls(fitted, terms._replace(delay=roughness.delay + roughness.current_lag)))
        assert isinstance(fitted, AcrobotRig)
        if fitted.actuator and fitted.actuator.backlash:
            backlashes.append(f'{fitted.actuator.backlash:.4f} for {roughness.backlash:.4f} rad')
        if true.drag:
            dead_band_error = abs(ours.settings.dead_band - true.settings.dead_band) / FULL_DUTY
            back_emf = ours.drag / ours.full_effort / (true.drag / true.full_effort)
            motors.append((dead_band_error, abs(back_emf - 1)))
    print(f'rough rigs: {len(cases)} of {len(seeds)} fitted')
    print_coverage(cases)
    for name, errors in zip(('dead band, of full duty', 'back-EMF'), np.transpose(motors), strict=False):
        print(f'  {name}: median error {np.median(errors):.2%}, worst {errors.max():.2%}, of {len(errors)} bridges')
    print(f'  backlash shown in {len(backlashes)}: {", ".join(backlashes)}')


def _identified(log: Path, template: Path | str) -> Rig:
    with TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()):
        return load_rig(identify(str(log), str(template), f'{folder}/fitted.yaml')['rig'])


def _real_coverage() -> None:
    """Nobody knows a real rig's true terms, so the fit of each log must cover the fits of the others."""
    rigs = [_identified(REAL_LOGS / name, 'acrobot_bench') for name in FITTED_LOGS]
    cases = [shortfalls(rig, terms_of(other)) for rig, other in itertools.permutations(rigs, 2)]
    print(f'{len(rigs)} real logs against each other; the delay is left out, as each had its own controller')
    print_coverage([{name: row for name, row in case.items() if name != 'delay'} for case in cases])


def _with_links(name: str, links: list[dict[str, Any]], random: np.random.Generator) -> Rig:
    rig = describe_rig(load_rig(name))
    for joint, link in zip(rig['joints'].values(), links, strict=True):
        joint |= link
    rig['timing'] |= {'integration_step': 1e-5, 'delay': random.uniform(0, 0.03)}
    rig['goal']['height'] = 0
    return parse_rig(rig, name)


def any_rig(random: np.random.Generator) -> Rig:
    """Links of about 0.08 to 1 m and 0.05 to 4 kg, geared or not, with little friction or much."""
    size, weight, friction = np.exp(random.uniform(np.log([0.08, 0.05, 0.003]), np.log([1, 4, 0.15])))
    gear, links = float(random.choice([1, 6, -6, -9, 20])), []
    for _ in range(2):
        length, mass = size * random.uniform(0.7, 1.4), weight * random.uniform(0.6, 1.5)
        links.append(
            {
                'mass': mass,
                'length': length,
                'centre_of_mass': length * random.uniform(0.45, 1),
                'inertia': mass * length**2 * random.uniform(0.005, 0.15),
                'rotor_inertia': weight * (size / gear) ** 2 * random.uniform(0, 0.15),
                'rotor_gear_ratio': gear,
                'viscous_friction': weight * size * math.sqrt(9.8 * size) * random.uniform(0, 0.05),
                'coulomb_friction': friction * weight * size * 9.8 * random.uniform(0.5, 1.5),
            }
        )
    return _with_links('acrobot', links, random)


def record(rig: Rig, elbow_torque: np.ndarray, rate: float, zeros: Any = 0, fault: str = 'none') -> np.ndarray:
    """Rows of time, two angles from 2,400-count encoders, and the commanded torque."""
    random, count = np.random.default_rng(0), len(elbow_torque)
    stamps, applied, broken = np.arange(count) / rate, elbow_torque.copy(), int(0.7 * count)
    if fault == 'saturation':
        applied = applied.clip(*np.array([-0.6, 0.6]) * np.abs(applied).max())
    if fault == 'motor off':
        applied[broken:] = 0
    steps = math.ceil(1 / rate / min(terms_of(rig).longest_step() / 2, 0.001))
    dt = 1 / rate / steps
    impulse = np.concatenate([[0], np.cumsum(applied) / rate])
    efforts = np.diff(np.interp(np.arange(count * steps + 1) * dt - rig.delay, np.arange(count + 1) / rate, impulse))
    angles = rig.rollout(np.zeros(4), np.outer(efforts / dt, [0, 1]), dt)[:-1:steps, :2] + zeros
    if fault == 'crash':
        since = stamps[: count - broken, None]
        angles[broken:] = angles[broken] + 0.05 * np.sin(30 * since) * np.exp(-since)
    if fault == 'glitches':
        angles[random.integers(count, size=5)] = 0
    resolution = 2 * math.pi / 2400
    rows = np.column_stack([stamps, np.rint(angles / resolution) * resolution, elbow_torque])
    if fault == 'noisy stamps':
        rows[:, 0] += random.uniform(0, min(0.9 / rate, 0.004), count)
        rows = rows[random.random(count) > 0.1]
    return rows


def as_log(rows: np.ndarray) -> Log:
    return checked_log('virtual', rows[:, 0], rows[:, 1:3], np.outer(rows[:, 3], [0, 1]), [])


def bench_like_case(seed: int, seconds: int = 60) -> tuple[Rig, np.ndarray]:
    """A new random torque five times a second, and zeros up to 7° off."""
    random = np.random.default_rng(seed)
    rig, torque = varied_bench(random.uniform), np.repeat(random.uniform(-0.7, 0.7, 5 * seconds), 20)
    return rig, record(rig, torque, 100, random.uniform(-0.12, 0.12, 2))


def any_case(seed: int, fault: str) -> tuple[Rig, np.ndarray]:
    """About ten swings under four sines."""
    random = np.random.default_rng(seed)
    rig, rate = any_rig(random), float(random.choice([50, 100, 200, 500, 1000]))
    terms = terms_of(rig)
    phase = np.arange(0, 60, 1 / rate / terms.swing_time)
    waves = np.sin(np.outer(phase, random.uniform(0.4, 2.5, 4)) + random.uniform(0, 2 * math.pi, 4)).sum(axis=1)
    torque = waves / 2 * (terms.lower_gravity * random.uniform(0.2, 0.4) + terms.elbow_coulomb)
    return rig, record(rig, torque, rate, random.uniform(-0.05, 0.05, 2), fault)


def _real_rig() -> None:
    with TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()):
        for name in ('first.yaml', 'timed.yaml'):
            started = time.process_time()
            identify(str(REAL_LOGS / 'C1_both.csv'), 'acrobot', f'{folder}/{name}')
        print(f'C1_both.csv: read, fitted and written in {time.process_time() - started:.1f} s')
        rigs = {'fitted': load_rig(f'{folder}/{name}'), "owners'": load_rig('acrobot_bench')}
    for name, until in HELD_OUT.items():
        for label, rig in rigs.items():
            errors = open_loop_errors(rig, read_log(REAL_LOGS / name), until)
            print(f'  {name:<20} {label:<8} {errors[0]:.3f} rad after 0.2 s, {errors[1]:.3f} after 0.5 s')


def _log_sizes() -> None:
    """Whole processes, with the kernels already compiled."""
    from benchmarks.bag_analysis import process_cost  # Tests load this file without its package.

    rig, rows = bench_like_case(_FIRST_SEED, 3600)
    with TemporaryDirectory() as folder:
        for count in (2000, len(rows)):
            log, fitted = (Path(folder, f'{count}.{suffix}') for suffix in ('csv', 'yaml'))
            np.savetxt(log, rows[:count], '%.5f', ',', header='time,shoulder,elbow,effort', comments='')
            seconds, _ = process_cost('-m', 'cvrl_ros', 'identify', log, '--rig', 'acrobot_bench', '--out', fitted)
            error = term_error(terms_of(load_rig(fitted)), terms_of(rig))
            print(f'{count:,} samples at 100 Hz: {seconds:.1f} s of CPU, terms within {error:.2%}')


def _virtual_rigs(title: str, cases: list[tuple[Rig, np.ndarray]]) -> None:
    results = []
    for rig, rows in cases:
        assert isinstance(rig, AcrobotRig)
        started, true = time.process_time(), terms_of(rig)
        with contextlib.suppress(BadInput):
            fit = trusted_fit(as_log(rows), rig)
            misses = 100 * term_error(fit.terms, true), 1000 * abs(fit.terms.delay - true.delay)
            results.append((*misses, time.process_time() - started))
    figures = zip(('terms, %', 'delay, ms', 'CPU, s'), np.median(results, 0), np.max(results, 0), strict=True)
    text = '; '.join(f'{name} {median:.2f} (worst {worst:.2f})' for name, median, worst in figures)
    print(f'{title}: {len(results)} of {len(cases)} accepted; {text}', flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--rough', type=Path, metavar='DIR')
    parser.add_argument(
        '--seeds', type=int, nargs='+', default=range(_FIRST_SEED, _FIRST_SEED + 30), help='lower ones were tuned on'
    )
    given = parser.parse_args()
    if given.rough:
        _rough_rigs(given.rough, given.seeds)
        return
    if REAL_LOGS.is_dir():
        _real_rig()
        _real_coverage()
    else:
        print(f'skipped the real rig: {REAL_LOGS} is absent', file=sys.stderr)
    _log_sizes()
    _virtual_rigs('bench-like', [bench_like_case(_FIRST_SEED + seed) for seed in range(20)])
    for index, fault in enumerate(FAULTS):
        _virtual_rigs(f'any rig, {fault}', [any_case(_FIRST_SEED + 5 * index + seed, fault) for seed in range(5)])


if __name__ == '__main__':
    main()
