"""How much delay and encoder coarseness the carts' `tuned` policies bear, when they were trained with neither."""

import statistics

from benchmarks.trained import train
from cvrl_ros import load_rig
from cvrl_ros.experiments.evaluation import evaluate
from cvrl_ros.rigs.loading import describe_rig, parse_rig
from cvrl_ros.rigs.schema import Rig

RIGS, SEEDS = ('cartpole', 'cartpole_encoders', 'cartpole_5hz'), range(1000, 1005)
DELAYS_MS, COUNTS = (5, 10, 20, 40), (65536, 16384, 4096, 1024)


def degraded(rig: Rig, delay_ms: float = 0, counts: int | None = None) -> Rig:
    described = describe_rig(rig)
    described['timing']['delay'] = delay_ms / 1000
    for name in rig.joint_names if counts else ():
        described['joints'][name]['encoder'] = {'counts_per_turn': counts}
    return parse_rig(described, rig.name)


def main() -> None:
    for rig in map(load_rig, RIGS):
        cases = {f'{delay} ms': degraded(rig, delay) for delay in DELAYS_MS}
        cases |= {f'{counts} counts': degraded(rig, counts=counts) for counts in COUNTS}
        _, policies = train(rig, SEEDS)
        scores = (statistics.median(each.score for each in evaluate(policies, case)) for case in cases.values())
        print(rig.name, *(f'{name}: {score:.0f};' for name, score in zip(cases, scores, strict=True)), flush=True)


if __name__ == '__main__':
    main()
