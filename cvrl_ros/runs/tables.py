"""The text of episodes.csv."""

from collections.abc import Iterable, Mapping

from cvrl_ros.control.episodes import Episode


def episodes_csv(episodes_by_seed: Mapping[int, Iterable[Episode]]) -> bytes:
    text = bytearray(b'seed,episode,steps,return,success\n')
    for seed, episodes in episodes_by_seed.items():
        for each in episodes:
            text += b'%d,%d,%d,%.15g,%d\n' % (seed, each.number, each.steps, each.total_reward, each.success)
    return bytes(text)
