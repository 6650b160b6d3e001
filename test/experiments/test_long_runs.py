"""A long run keeps its earlier episodes on the disk, and loses none of them."""

import pytest

from cvrl_ros.errors import BadInput
from cvrl_ros.rigs.endings import Ending, Episode
from cvrl_ros.runs.episodes import episodes_csv
from cvrl_ros.runs.folder import RunFolder
from cvrl_ros.runs.options import RunOptions
from cvrl_ros.runs.plan import plan_run

EPISODES = [Episode(number, number % 7, number / 3, Ending(1 + number % 5)) for number in range(6000)]


@pytest.fixture
def run(tmp_path):
    return plan_run(RunOptions(agent='random', episodes=10_000, out=str(tmp_path)), in_process=True, seeds=2)


def play(run, stop, between_saves):
    with RunFolder(run) as folder:
        learners = folder.learners()
        for start in range(len(learners[0].episodes), stop, between_saves):
            for learner in learners:
                for episode in EPISODES[start : min(start + between_saves, stop)]:
                    learner.episodes.append(episode)
            folder.save(learners)
    return learners


def test_few_stay_in_memory_and_all_are_there_after_a_resume(run):
    for stop, between_saves in ((700, 700), (3000, 300), (3001, 1), (6000, 450)):
        learners = play(run, stop, between_saves)
        assert [list(learner.episodes) for learner in learners] == [EPISODES[:stop]] * 2
        assert (run.folder / 'episodes.csv').read_bytes() == episodes_csv({0: EPISODES[:stop], 1: EPISODES[:stop]})
        assert RunFolder(run).played_episodes() == stop
        assert len(learners[0].episodes.numbers) < 4 * 1000


@pytest.mark.parametrize('damage', [lambda content: content[:100], lambda content: content[::-1]])
def test_a_damaged_shelf_is_refused(run, damage):
    play(run, 2000, 600)
    shelf = run.folder / 'checkpoints' / 'seed-1.episodes'
    shelf.write_bytes(damage(shelf.read_bytes()))
    with pytest.raises(BadInput, match=r'seed-1\.episodes is damaged'):
        RunFolder(run).learners()
