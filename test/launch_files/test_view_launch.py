"""`view:=true` and `forever:=true`."""

import json

from websockets.sync.client import connect

from browser import view_address
from processes import PATIENCE, cvrl, require_launch, started, wait_for

require_launch()

LAUNCH = ['ros2', 'launch', 'cvrl_ros', 'acrobot.launch.py', 'view:=true', 'forever:=true']


def test_a_pushed_simulation_says_so_and_its_bag_still_replays(tmp_path):
    out = tmp_path / 'run'
    with started([*LAUNCH, 'rig:=acrobot_bench', 'policy:=pretrained', f'out:={out}'], tmp_path / 'log') as launch:
        origin = view_address(launch).rstrip('/')
        with connect(f'{origin.replace("http", "ws")}/socket', origin=origin, proxy=None, max_queue=None) as page:

            def wait_until_shown(words):
                wait_for(lambda: page.send(json.dumps({'do': 'next'})) or words in page.recv(PATIENCE))

            wait_until_shown('Armed and running')
            page.send(json.dumps({'do': 'push'}))
            wait_until_shown('Episode 1 ')
        launch.press_ctrl_c()
        assert launch.wait() == 0
        assert 'Pushes from the live view: 1.' in launch.output
        wait_for(lambda: not launch.members())
    assert cvrl('replay', out / 'bag').returncode == 0
