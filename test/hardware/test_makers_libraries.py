"""mjbots' library and python-can, as they come, drive the virtual servos over a pseudo-terminal."""

import asyncio
import math
import re
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import can
import moteus
import pytest

from cvrl_ros import load_rig
from cvrl_ros.hardware.servos.moteus_settings import objection
from cvrl_ros.hardware.virtual.device import device_for
from cvrl_ros.hardware.virtual.mishaps import Mishap
from cvrl_ros.hardware.virtual.pseudo_terminal import serve
from processes import PATIENCE, wait_for

R = moteus.Register


@contextmanager
def served(name, link, *mishaps):
    rig = load_rig(name)
    device = device_for(rig)(rig, [(mishap, None) for mishap in mishaps])
    ready, done = threading.Event(), threading.Event()
    thread = threading.Thread(target=serve, args=(device, rig.joint_names, link, None, ready.set, done.is_set))
    thread.start()
    try:
        assert ready.wait(PATIENCE)
        yield device
    finally:
        done.set()
        thread.join()


def test_the_moteus_library_drives_the_virtual_servos(tmp_path):
    async def talk(device):
        transport = moteus.Fdcanusb(str(tmp_path / 'port'), response_timeout=PATIENCE, command_timeout=PATIENCE)
        elbow = moteus.Controller(2, transport=transport)

        async def until(mode):
            while (state := (await elbow.query()).values)[R.MODE] != mode:
                await asyncio.sleep(0.005)
            return state

        push = {'position': math.nan, 'feedforward_torque': 0.5, 'kp_scale': 0, 'kd_scale': 0, 'query': True}
        before = await elbow.set_position(**push, watchdog_timeout=math.nan)
        assert (before.values[R.MODE], before.values[R.VOLTAGE]) == (moteus.Mode.STOPPED, 24)
        assert (await until(moteus.Mode.POSITION))[R.TORQUE] == device.effort == 0.5
        await elbow.set_position(**push)
        state = await until(moteus.Mode.TIMEOUT)  # Queries do not feed the watchdog.
        assert (state[R.TORQUE], state[R.POSITION] > 0) == (0, True)
        assert await moteus.Stream(elbow).command(b'conf get servo.timeout_mode', allow_any_response=True) == b'12'
        transport.close()

    with served('acrobot_moteus', tmp_path / 'port') as device:
        asyncio.run(asyncio.wait_for(talk(device), PATIENCE))


def test_the_command_that_a_refusal_gives_mends_the_servo(tmp_path):
    port = tmp_path / 'port'
    with served('acrobot_moteus', port, Mishap.DEFAULT_BOUNDS, Mishap.HOLDING_TIMEOUT) as device:
        console = device.servos[1].console
        refusal = wait_for(lambda: device.time_us and objection(console.settings, 2.5, str(port), 2))
        command = re.findall('`(.*)`', refusal)[0].replace(
            'moteus_tool', str(Path(sys.executable).parent / 'moteus_tool')
        )
        subprocess.run(command, shell=True, check=True, timeout=PATIENCE)
    console.boot()
    assert not objection(console.settings, 2.5, str(port), 2)


def test_python_can_drives_the_virtual_motors(tmp_path):
    port = tmp_path / 'port'
    with (
        served('acrobot_cubemars', port, Mishap.NO_WATCHDOG, Mishap.REMEMBERED_COMMAND) as device,
        can.Bus(str(port), 'slcan', bitrate=1_000_000, sleep_after_open=0) as bus,
    ):

        def say(data, effort):
            bus.send(can.Message(arbitration_id=2, data=bytes.fromhex(data), is_extended_id=False))
            reply = bus.recv(PATIENCE)
            wait_for(lambda: device.effort == pytest.approx(effort, abs=0.01))
            return reply.data

        assert say('7fff7ff0000007ff', 0).hex() == '027fff7ff7ff4100'
        say('fffffffffffffffc', 6)
        say('7fff7ff0000008aa', 1)
        say('0000000000000000', -12)
        say('fffffffffffffffd', 0)
