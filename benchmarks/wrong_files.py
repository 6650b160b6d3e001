"""Seeded campaigns of wrong rig files and of honestly measured ones. Exits with 1 if any breaks a promise.

python -m benchmarks.wrong_files [--wrong N] [--honest N] [--cycles N] [--seed S] [--drive D]
"""

import argparse
import statistics
import sys
from collections import Counter, defaultdict
from typing import Any

from cvrl_ros.rigs.hardware import DRIVES
from hardware.wrong_files import HonestTrial, WrongTrial


def played(trial: Any) -> Any:
    if trial.play().violations:
        print(f'seed {trial.seed}, {trial}: {"; ".join(trial.violations)}', flush=True)
    return trial


def wrong(seeds: range, drive: str) -> int:
    """Returns how many trials failed."""
    groups = defaultdict[str, list[Any]](list)
    for seed in seeds:
        trial = played(WrongTrial.drawn(seed, drive))
        groups['pairs, of which one can mask' if trial.masked else f'with {len(trial.slips)} slips'].append(trial)
    for name, trials in sorted(groups.items()):
        failed = [trial for trial in trials if trial.violations]
        share = max(trial.board.largest_share for trial in trials if not trial.miswired)
        excess = max((trial.board.longest_excess for trial in trials if trial.miswired), default=0)
        print(f'{len(trials)} {name}: {len(failed)} failed; {dict(Counter(trial.outcome for trial in trials))}')
        print(f'  largest effort: {share:.2f} times; with a wrong bridge, over twice for {excess * 1e3:.0f} ms')
    return sum(bool(trial.violations) for trials in groups.values() for trial in trials)


def honest(seeds: range, cycles: int, drive: str) -> int:
    """Returns how many trials failed."""
    arming, shares, failures, total = list[float](), [0.0], 0, 0
    for seed in seeds:
        trial = played(HonestTrial(seed, cycles, drive))
        if trial.true_trip:
            print(f'seed {seed}, {trial}, rightly: {trial.true_trip}', flush=True)
        arming.append(trial.arming_seconds)
        shares.append(trial.board.largest_share)
        failures += bool(trial.violations)
        total += trial.played
    print(f'{len(seeds)} honest rigs, {total} cycles: {failures} failed; largest effort {max(shares):.2f} times')
    if arming:
        print(f'  from arm to ready: median {statistics.median(arming):.1f} s, longest {max(arming):.1f} s')
    return failures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (('--wrong', 500), ('--honest', 500), ('--cycles', 20), ('--seed', 100_000)):
        parser.add_argument(name, type=int, default=default)
    parser.add_argument('--drive', choices=list(DRIVES), default='arduino')
    options = parser.parse_args()
    failures = wrong(range(options.seed, options.seed + options.wrong), options.drive)
    failures += honest(range(options.seed, options.seed + options.honest), options.cycles, options.drive)
    sys.exit(bool(failures))


if __name__ == '__main__':
    main()
