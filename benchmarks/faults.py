"""A seeded campaign of faults against the driver, the board and the agent. Exits with 1 if any check fails.

python -m benchmarks.faults [--simulated N] [--real N] [--seed S] [--drive D]
"""

import argparse
import io
import itertools
import sys
import tempfile
from collections import Counter
from contextlib import redirect_stdout
from pathlib import Path

from cvrl_ros.rigs.hardware import DRIVES
from hardware.simulated_faults import Trial
from namespaces import Unavailable
from nodes import process_faults


def simulated(count: int, first_seed: int, drive: str) -> int:
    """Returns how many trials failed."""
    kinds, shares, met_torque, longest_hold, failures = Counter[str](), dict[str, float](), 0, 0.0, 0
    seeds = itertools.count(first_seed)
    while kinds.total() < count:
        trial = Trial(seed := next(seeds), drive).play()
        kinds.update(map(str, trial.kinds))
        case = trial.rig_name + ', jammed' * ('jam' in trial.kinds)
        shares[case] = max(shares.get(case, 0.0), trial.largest_share)
        met_torque, longest_hold = met_torque + trial.met_torque, max(longest_hold, trial.longest_hold)
        if trial.violations:
            failures += 1
            print(f'seed {seed}, {trial.rig_name}, {" and ".join(trial.kinds)}: {sorted(trial.violations)}', flush=True)
    print(f'simulated time: {kinds.total()} faults, {met_torque} of them under torque; {failures} trials failed')
    print(f'  {dict(kinds)}\n  the longest effort without a link: {longest_hold * 1e3:.0f} ms')
    print('  the largest effort, of the limit:', {name: round(share, 3) for name, share in shares.items()}, flush=True)
    return failures


def real(count: int, first_seed: int, drive: str) -> int:
    """Returns how many trials failed."""
    kinds, failures = Counter[str](), 0
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(first_seed, first_seed + count):
            kind, output = process_faults.KINDS[seed % len(process_faults.KINDS)], io.StringIO()
            try:
                with redirect_stdout(output):
                    violations = process_faults.inject(kind, Path(folder), seed, drive)
            except Unavailable as reason:
                print(f'seed {seed}, {" ".join(kind)}: left out, as {reason}')
                continue
            kinds[' '.join(kind)] += 1
            if violations:
                failures += 1
                print(f'seed {seed}, {" ".join(kind)}: {violations}\n{output.getvalue()}', flush=True)
    print(f'real processes: {kinds.total()} faults; {failures} failed\n  {dict(kinds)}')
    return failures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (('--simulated', 1000), ('--real', len(process_faults.KINDS)), ('--seed', 10_000)):
        parser.add_argument(name, type=int, default=default)
    parser.add_argument('--drive', choices=list(DRIVES), default='arduino')
    options = parser.parse_args()
    failures = simulated(options.simulated, options.seed, options.drive)
    failures += real(options.real, options.seed, options.drive)
    sys.exit(bool(failures))


if __name__ == '__main__':
    main()
