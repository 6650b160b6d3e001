"""What the view is given to draw, without a browser or a clock."""

import json
import math
import os
from contextlib import closing

import numpy as np
import pytest

from analysis.sample_bags import joint_state, write_mcap
from analysis.sample_runs import SampleRun
from cvrl_ros import load_rig
from cvrl_ros.agents.policy_file import read_policy
from cvrl_ros.bags.format import JOINT_STATE
from cvrl_ros.control.loop import ControlLoop
from cvrl_ros.control.plant import Frame
from cvrl_ros.control.plant_telemetry import Pace, PlantTelemetry
from cvrl_ros.control.simulated_plant import SimulatedPlant
from cvrl_ros.experiments import training
from cvrl_ros.graph.launch_planning import plan_launch
from cvrl_ros.graph.launch_request import Request
from cvrl_ros.runs.options import RunOptions
from cvrl_ros.runs.plan import plan_run
from cvrl_ros.simulation.purposes import Purpose
from cvrl_ros.system import telemetry
from cvrl_ros.system.telemetry import AUDIENCE_VARIABLE, WIDTH, TelemetryReader, TelemetryWriter
from cvrl_ros.view.drawing import Drawing, RowFeed
from cvrl_ros.view.followers import MOST_EPISODES
from cvrl_ros.view.live import LiveSource
from cvrl_ros.view.recorded import RecordedSource

BENCH = load_rig('acrobot_bench')
MARKUP = '<b onclick="x">'


@pytest.fixture(autouse=True)
def own_folder(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp('telemetry')
    monkeypatch.setattr(telemetry, '_folder', lambda: folder)
    return folder


@pytest.fixture
def source():
    with closing(LiveSource()) as opened:
        yield opened


def show_rest(plant, seconds=0.0):
    plant.show_frame(Frame(round(seconds * 1e9), [0.0, 0.0], [0.0, 0.0], 0.0))


def drawn(source, seconds=1.0):
    """As the page gets it."""
    snapshot = source.advance(seconds)
    return json.loads(json.dumps(Drawing().fields(snapshot) | RowFeed().news(snapshot), allow_nan=False))


def test_a_reader_gets_the_newest_rows_and_no_file_is_left(own_folder):
    with TelemetryWriter('job') as writer, closing(TelemetryReader(*own_folder.iterdir())) as reader:
        for number in range(10_000):
            writer.append([number])
        numbers = reader.rows(0, reader.row_count)[::WIDTH].tolist()
        assert (numbers, len(numbers) > 4000, reader.alive) == (list(range(10_000))[-len(numbers) :], True, True)
        writer.close()
        assert (reader.alive, list(own_folder.iterdir())) == (False, [])


def test_a_run_goes_on_without_room_for_its_telemetry(own_folder):
    own_folder.rmdir()
    with PlantTelemetry(BENCH) as plant:
        show_rest(plant)
        assert (plant.row_count, plant.take_push()) == (1, 0)


@pytest.mark.parametrize('name', ['acrobot_hold', 'cartpole'])
def test_a_simulation_is_pushed_away_from_the_click_and_only_then(name, source):
    rig = load_rig(name)

    def first_joint(*, watched, click=None):
        plant = SimulatedPlant(rig, 0, Purpose.EVALUATION, realtime=False)
        loop = ControlLoop(rig, plant)
        with PlantTelemetry(rig) as shown:
            plant.telemetry = shown if watched else None
            loop.arm()
            loop.advance_period()
            loop.command(*loop.observation[:2], 0.0)
            assert drawn(source)['pushable']
            if click:
                source.push(click)
            for _ in range(5):
                loop.advance_period()
        assert plant.health()['pushes'] == bool(click)
        return loop.frame.positions[0]

    alone = first_joint(watched=False)
    assert first_joint(watched=True, click=5) < alone == first_joint(watched=True) < first_joint(watched=True, click=-5)


def test_a_real_rig_comes_first_and_is_never_pushed(source, tmp_path):
    with (
        PlantTelemetry(BENCH, port=str(tmp_path / 'real'), namespace='/') as real,
        PlantTelemetry(load_rig('acrobot'), namespace='/run_2') as simulation,
        TelemetryWriter('board', link=str(tmp_path / 'virtual')) as board,
    ):
        show_rest(real)
        real.show_state('disarmed', MARKUP)
        page = drawn(source)
        source.push(1)
        assert (page['title'], page['pushable'], page['stale']) == ('acrobot_bench', False, '')
        assert [each.take_push() for each in (real, simulation, board)] == [0, 0, 0]
        assert 'Fault: &lt;b onclick=&#34;x&#34;&gt;' in page['findings']
        with closing(LiveSource('run_2')) as other:
            assert drawn(other)['title'] == 'acrobot'
    assert drawn(source)['stale'] == 'the run has ended.'


@pytest.mark.parametrize(('pace', 'shown'), [(Pace.CLOCK, 60), (Pace.FAST, 50)])
def test_a_long_run_keeps_only_a_window(pace, shown, source):
    with PlantTelemetry(BENCH, pace) as plant:
        for row in range(1200):
            show_rest(plant, (row + 1) / 20)
            if row % 100 == 0 and pace is Pace.CLOCK:
                source.advance(5.0)
        playhead = source.advance(0.3).playhead
    assert (playhead.time, len(playhead.since(-math.inf))) == (pytest.approx(shown, abs=0.3), pytest.approx(200, abs=1))
    assert pace is Pace.FAST or len(playhead.rows) < 450


def test_a_click_cannot_change_what_a_seed_learns_in_lockstep(source):
    with PlantTelemetry(BENCH, Pace.FAST) as plant:
        show_rest(plant)
        assert not drawn(source)['pushable']
        source.push(1)
        assert plant.take_push() == 0


def test_a_watched_training_shows_and_has_the_same_result(tmp_path, monkeypatch):
    def trained(out):
        training.train(plan_run(RunOptions(episodes=1500, out=str(out)), in_process=True))
        arrays = read_policy(out / 'policy.npz').arrays
        return (out / 'episodes.csv').read_bytes(), {name: array.tobytes() for name, array in arrays.items()}

    alone = trained(tmp_path / 'alone')
    monkeypatch.setenv(AUDIENCE_VARIABLE, 'test')
    monkeypatch.setattr(training, 'SECONDS_BETWEEN_FILMS', 0.01)
    assert trained(tmp_path / 'watched') == alone
    with closing(LiveSource()) as source:
        first, later = drawn(source), drawn(source)
        assert MOST_EPISODES / 2 < len(source.advance(0.0).curve.episodes) <= MOST_EPISODES
    assert first['pose'] != later['pose']
    assert (later['stale'], later['pushable'], 'Learning curve' in later['curve']) == ('', False, True)
    assert all(words in later['findings'] for words in ('policy after 1,500 episodes', 'Episode 1,500 of 1,500'))


def test_the_untrained_policy_gives_way_at_once_and_later_ones_play_to_the_end(source):
    with PlantTelemetry(BENCH, Pace.FILMS) as plant:
        for second in range(20):
            show_rest(plant, second)
        for trained, shown in (('0', '0'), ('50', '50'), ('100', '50')):
            plant.tell(film_rows='0 20', film_after=trained)
            assert f'after {shown} episodes' in drawn(source)['findings']


def test_a_bag_shows_what_had_happened_by_then(tmp_path):
    sample = SampleRun(rig='acrobot_bench', policy='pretrained', episodes=2)
    source = RecordedSource(write_mcap(tmp_path / 'run.mcap', sample), None, [], None)
    assert drawn(source)['curve'] == ''
    source.play(math.inf, True)
    page = drawn(source)
    assert 'Episode 2 of 2 reached the goal' in page['findings']
    assert 0 < page['now'][2] < 1  # the motor's heat


def test_a_strangers_bag_is_drawn_whatever_it_holds(tmp_path):
    angles = [0.0, np.nan, 1e300, np.inf, 2.0]
    messages = [
        ('/joint_states', JOINT_STATE, i, joint_state([MARKUP], [at], stamp=i * 10**9)) for i, at in enumerate(angles)
    ]
    source = RecordedSource(write_mcap(tmp_path / 'other.mcap', messages), None, [], None)
    page = drawn(source, 4.0)
    assert [row[-1] for row in page['rows']] == [0, None, None, 2]
    assert ('&lt;b onclick' in page['strips'], MARKUP in json.dumps(page), page['stage']) == (True, False, '')


@pytest.mark.parametrize(('given', 'paced'), [({}, False), ({'policy': 'pretrained'}, True)])
def test_a_launch_ties_its_view_to_its_nodes_and_slows_no_learning(given, paced, tmp_path):
    def plan(**more):
        return plan_launch(Request('acrobot', given | more | {'out': str(tmp_path)}, {}, False, '/', os.getpid()))

    viewed = plan(view='true')
    (handover,) = viewed.nodes[0].environment.values()
    assert (viewed.view_arguments, list(viewed.shared_environment)) == ([], [AUDIENCE_VARIABLE])
    assert (json.loads(handover)[0]['paced'], plan().view_arguments) == (paced, None)
