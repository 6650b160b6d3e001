"""pyserial and the virtual board's terminal, on real pseudo-terminals."""

import errno
import os
import time
from contextlib import closing

import pytest

from cvrl_ros.errors import BadInput
from cvrl_ros.hardware.arduino.protocol import Decoder
from cvrl_ros.hardware.port import SerialLine
from cvrl_ros.hardware.virtual.board import VirtualBoard
from cvrl_ros.hardware.virtual.mishaps import Mishap, parse_mishap
from cvrl_ros.hardware.virtual.pseudo_terminal import serve
from cvrl_ros.rigs.loading import read_rig

BENCH = read_rig('acrobot_bench')


@pytest.fixture
def terminal():
    ends = os.openpty()
    yield os.ttyname(ends[1])
    for end in ends:
        os.close(end)


def serve_script(board, link, log, script):
    """Runs one step of the board at each `yield` of the script."""
    serve(board, BENCH, link, log, lambda: None, lambda: next(script, True))


def test_port_errors_say_what_to_do(tmp_path, terminal, monkeypatch):
    (tmp_path / 'file').touch()
    with closing(SerialLine(terminal)) as first:
        first.open()
        for name, advice in (
            (tmp_path / 'absent', 'no such port'),
            (tmp_path / 'file', 'not a working'),
            (terminal, 'busy'),
        ):
            with pytest.raises(BadInput, match=advice):
                SerialLine(str(name)).open()

    def deny(*arguments):
        raise OSError(errno.EACCES, 'denied')

    monkeypatch.setattr(os, 'open', deny)  # Permissions do not stop root.
    with pytest.raises(BadInput, match='dialout'):
        SerialLine(terminal).open()


def test_a_port_that_nobody_drains_never_blocks(terminal):
    with closing(SerialLine(terminal)) as line:
        line.open()
        for _ in range(100):
            line.write(bytes(4096))
        assert line.read() == b''


def test_opening_resets_the_board_and_an_unplug_removes_the_port(tmp_path):
    board, link, log, boots = VirtualBoard(BENCH, step_us=5000), tmp_path / 'port', tmp_path / 'log.csv', []
    link.symlink_to(tmp_path / 'left by a killed board')

    def script():
        line = SerialLine(str(link))
        for _ in range(2):
            line.close()
            yield False
            line.open()
            decoder = Decoder()
            while not (states := decoder.feed(line.read())):
                yield False
            boots.append(states[0].boot_id)
        board.mishaps.add(Mishap.UNPLUG)
        yield False
        assert not link.is_symlink()
        for use in (line.read, lambda: line.write(b'x')):
            with pytest.raises(OSError):
                use()
        line.close()
        header, *rows = log.read_text().splitlines()
        assert (header, len(rows)) == ('time,shoulder,elbow,effort', board.time_us // 5000)
        assert float(rows[-1].split(',')[0]) == pytest.approx(time.time(), abs=60)

    serve_script(board, link, log, script())
    assert boots[0] != boots[1]


@pytest.mark.parametrize('taken', ['link', 'log'])
def test_the_board_overwrites_nobodys_file(tmp_path, taken):
    (tmp_path / taken).write_text('precious')
    with pytest.raises(BadInput, match=f'^{taken}: '):
        serve_script(VirtualBoard(BENCH), tmp_path / 'link', tmp_path / 'log', iter(()))
    assert [path.read_text() for path in tmp_path.iterdir()] == ['precious']


def test_faults_are_named_and_timed():
    assert [parse_mishap('jam'), parse_mishap('unplug@1.5')] == [(Mishap.JAM, None), (Mishap.UNPLUG, 1.5)]
    for text in ('fire', 'jam@', 'jam@-1', 'jam@nan'):
        with pytest.raises(BadInput, match='emergency_stop'):
            parse_mishap(text)
