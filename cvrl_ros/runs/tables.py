"""The text of episodes.csv."""

from collections.abc import Iterable, Mapping

from cvrl_ros.control.episodes import Episode


def episodes_csv(episodes_by_seed: Mapping[int, Iterable[Episode]]) -> bytes:
    rows = (
        f'{seed},{episode.number},{episode.steps},{episode.total_reward:.15g},{episode.success:d}\n'
        for seed, episodes in episodes_by_seed.items()
        for episode in episodes
    )
    return ('seed,episode,steps,return,success\n' + ''.join(rows)).encode()
