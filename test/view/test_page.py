"""The page in Chromium. All share one browser, and one run on the virtual board, so their order matters."""

import json
import os
import signal
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import urlsplit

import psutil
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from browser import CHROMIUM, chromium, view_address
from nodes.boards import serving
from processes import CVRL, megabytes, started, wait_for
from rig_builders import rig_file

NAME = '<img src=x onerror="document.title=1">'
LINK = '#stage .link'


@pytest.fixture(scope='module')
def browser(tmp_path_factory):
    if not CHROMIUM:
        assert os.environ.get('CI') != 'true', 'chromium is not installed'
        pytest.skip('chromium is not installed')
    with chromium(tmp_path_factory.mktemp('browser')) as opened:
        yield opened


@pytest.fixture(scope='module')
def graph(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp('graph')
    rig = rig_file(folder, 'acrobot_bench', {'name': NAME})
    options = [
        '--rig',
        rig,
        '--policy=pretrained',
        '--episodes=100',
        '--zero',
        '--arm',
        '--view',
        '--out',
        folder / 'run',
    ]
    with (
        serving(folder, 'acrobot_bench') as board,
        started([*CVRL, 'run', '--port', board.port, *options], folder / 'run.log') as run,
    ):
        address = view_address(run)
        browser.open(address)
        run.wait_for_output('is live')
        (viewer,) = (pid for pid, words in run.members().items() if 'view' in words)
        yield SimpleNamespace(board=board, run=run, viewer=viewer, address=address, bag=folder / 'run' / 'bag')


def wait_for_change(read):
    before = wait_for(read)
    wait_for(lambda: read() != before)


def test_the_picture_moves_and_names_stay_text(browser, graph):
    wait_for(lambda: 'Armed' in browser.text())
    wait_for_change(lambda: browser.attribute(LINK, 'd'))
    wait_for_change(lambda: browser.attribute('#strips path.line', 'd'))
    assert browser.text('h1') == browser.evaluate('document.title') == NAME
    assert all(words in browser.text() for words in ('virtual board', 'goal', 'Effort', 'Motor heat', 'soft limits'))
    assert browser.evaluate('document.images.length') == 0


def test_the_view_stays_small(graph):
    assert megabytes(graph.viewer, 'VmHWM') < 100


def test_stop_cuts_the_motor(browser, graph):
    wait_for(lambda: graph.board.rows()[-1]['effort'])
    browser.click('#stop')
    wait_for(lambda: f'Stopped {NAME} on {graph.board.port}' in browser.text('#stopped'))
    wait_for(lambda: 'Disarmed' in browser.text('#findings'))
    assert graph.board.seconds_until_off(0.5) < 0.3


def test_only_the_page_itself_is_served(graph):
    port = urlsplit(graph.address).port
    sockets = psutil.Process(graph.viewer).net_connections()
    assert [each.laddr for each in sockets if each.status == 'LISTEN'] == [('127.0.0.1', port)]

    def status(path='/', **headers):
        connection = HTTPConnection('127.0.0.1', port)
        connection.request('GET', path, headers=headers)
        return connection.getresponse().status

    assert [status(), status(Host='localhost:9000'), status('/live.py')] == [200, 200, 404]
    assert {status(Host='example.org'), status(Host='localhost.example.org'), status(Origin='null')} == {403}
    socket = f'ws://127.0.0.1:{port}/socket'
    for origin in (None, 'http://example.org', f'http://127.0.0.1:{port + 1}'):
        with pytest.raises(InvalidStatus, match='403'):
            connect(socket, origin=origin, proxy=None)
    with connect(socket, origin=graph.address.rstrip('/'), proxy=None) as page:
        page.send(json.dumps({'do': 'arm'}))
        with pytest.raises(ConnectionClosed):
            while page.recv():
                pass
    assert graph.board.rows()[-1]['effort'] == 0


def test_it_fits_a_phone_and_loads_nothing_from_elsewhere(browser, graph):
    browser.resize(360, 700)
    assert browser.evaluate('document.documentElement.scrollWidth') <= 360
    browser.evaluate('scrollTo(0, 600)')
    stop = browser.box('#stop')
    assert (stop['top'] >= 0, stop['right'] <= 360, stop['height'] >= 48) == (True, True, True)
    browser.evaluate('scrollTo(0, 0)')
    browser.resize(1280, 900)
    requests = [each['params']['request']['url'] for each in browser.events if each['method'].endswith('WillBeSent')]
    assert {url.removeprefix(graph.address) for url in requests} - {'data:,'} == {'', 'live.css', 'live.js'}
    assert not [each for each in browser.events if each['method'] in ('Log.entryAdded', 'Runtime.exceptionThrown')]


def test_a_click_pushes_the_virtual_board(browser, graph):
    def shoulder(seconds):
        return [row['shoulder'] for row in graph.board.wait_seconds(seconds)]

    wait_for(lambda: max(angles := shoulder(0.3)) - min(angles) < 0.01)
    rest = graph.board.rows()[-1]['shoulder']
    browser.click('#stage svg', 0.1, 0.7)
    wait_for(lambda: max(shoulder(0.05)) > rest + 0.05)


def test_a_frozen_view_or_a_dead_graph_shows_as_stale(browser, graph):
    for pid in (graph.viewer, graph.run.node('acrobot_driver')):
        wait_for(lambda: not browser.text('#stale'))
        os.kill(pid, signal.SIGSTOP)
        wait_for(lambda: 'Stale' in browser.text('#stale'))
        os.kill(pid, signal.SIGCONT)
    wait_for(lambda: not browser.text('#stale'))
    graph.run.process.kill()
    wait_for(lambda: not graph.run.members())
    wait_for(lambda: 'Stale' in browser.text('#stale'))
    browser.click('#stop')
    assert 'NOT STOPPED' in browser.text('#stopped')


def test_a_bag_plays_and_pauses(browser, graph, tmp_path):
    with started([*CVRL, 'view', graph.bag], tmp_path / 'view.log') as view:
        browser.open(view_address(view))
        wait_for(lambda: 'A recording' in browser.text())
        wait_for_change(lambda: browser.text('#playback output'))
        browser.click('#playback button')
        wait_for(lambda: browser.text('#playback button') == 'Play')
        browser.click('#playback input', 0.99)
        wait_for(lambda: 'Disarmed' in browser.text('#findings'))
        assert (browser.text('h1'), 'push' in browser.text()) == (NAME, False)
        view.press_ctrl_c()
        assert view.wait() == 0
