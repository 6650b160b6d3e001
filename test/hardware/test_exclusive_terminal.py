"""The virtual board's port after a host that had made it exclusive."""

import fcntl
import os
import termios
from contextlib import contextmanager, nullcontext
from pathlib import Path

import pytest

from cvrl_ros.hardware.arduino.protocol import Decoder
from cvrl_ros.hardware.virtual.board import VirtualBoard
from cvrl_ros.hardware.virtual.pseudo_terminal import serve
from cvrl_ros.rigs.loading import read_rig

NOBODY = 65534


@contextmanager
def unprivileged():
    """Root opens an exclusive terminal regardless."""
    user = os.geteuid()
    os.seteuid(user or NOBODY)
    try:
        yield
    finally:
        os.seteuid(user)


@pytest.fixture
def in_open_folder(tmp_path, monkeypatch):
    tmp_path.chmod(0o777)
    monkeypatch.chdir(tmp_path)


def open_as_a_user(link):
    device = os.readlink(link)
    if os.geteuid() == 0:
        os.chown(device, NOBODY, -1)
    with unprivileged():
        return os.open(device, os.O_RDWR | os.O_NOCTTY | os.O_NONBLOCK)


@pytest.mark.usefixtures('in_open_folder')
@pytest.mark.parametrize('board_user', [unprivileged, nullcontext], ids=['unprivileged', 'as it is'])
def test_it_shuts_others_out_only_while_its_host_lives(board_user):
    rig, link, boots = read_rig('acrobot_bench'), Path('port'), set()
    board = VirtualBoard(rig, step_us=10_000)

    def hosts():
        for _ in range(3):
            host = open_as_a_user(link)
            fcntl.ioctl(host, termios.TIOCEXCL)
            for _ in range(23):  # until it has booted
                yield False
            boots.add(Decoder().feed(os.read(host, 4096))[-1].boot_id)
            with pytest.raises(OSError, match='busy'):
                open_as_a_user(link)
            os.close(host)  # with the flag set, as the kernel does for a host that is killed
            yield False

    script = hosts()
    with board_user():
        serve(board, rig, link, None, lambda: None, lambda: next(script, True))
    assert (len(boots), link.is_symlink()) == (3, False)
