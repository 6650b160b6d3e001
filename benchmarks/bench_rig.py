"""How often `tuned` Q̇ swings the bench rig up within 5 s, when the rig is not as its file says.

python -m benchmarks.bench_rig [--seeds N]
"""

import argparse
import math
import statistics
from typing import Any

from benchmarks.trained import train
from cvrl_ros import load_rig
from cvrl_ros.experiments.evaluation import evaluate
from cvrl_ros.rigs.loading import describe_rig, parse_rig

FIVE_SECONDS, ATTEMPTS, SEVEN_DEGREES = 25, 200, math.radians(7)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--seeds', type=int, default=20)
    rig = load_rig('acrobot_bench')
    (outcomes, policies), described = train(rig, range(parser.parse_args().seeds)), describe_rig(rig)
    own, steps = [each.score for each in outcomes], statistics.fmean(each.steps for each in outcomes)
    print(f'{steps:,.0f} steps a seed; own start: {min(own):g} to {max(own):g} steps')
    cases: dict[str, dict[str, Any]] = {
        'its variation': {},
        'zero within 7°': {'variation': {'zero_error': SEVEN_DEGREES, 'start': SEVEN_DEGREES}},
        'zero within 14°': {'variation': {'zero_error': 2 * SEVEN_DEGREES, 'start': SEVEN_DEGREES}},
        '15 ms late': {
            'timing': described['timing'] | {'delay': 0.015},
            'variation': described['variation'] | {'delay': 0},
        },
        'dynamics within 10 %': {'variation': described['variation'] | {'dynamics': 0.1}},
    }
    for name, case in cases.items():
        results = evaluate(policies, parse_rig(described | case, name), ATTEMPTS, max_steps=FIVE_SECONDS, varied=True)
        rates = [each.success_rate for each in results]
        print(f'{name}: {statistics.fmean(rates):.1%} within 5 s (worst seed {min(rates):.1%})')


if __name__ == '__main__':
    main()
