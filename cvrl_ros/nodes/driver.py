"""The `acrobot_driver` and `cartpole_driver` nodes."""

import gc
from contextlib import closing

from cvrl_ros.control.loop import ControlLoop
from cvrl_ros.errors import BadInput
from cvrl_ros.hardware.serial_plant import SerialPlant
from cvrl_ros.hardware.startup import start_up
from cvrl_ros.nodes.plant_server import PlantServer
from cvrl_ros.nodes.session import open_session
from cvrl_ros.rigs.loading import read_rig


class _DriverServer(PlantServer):
    def start(self, *, zero: bool, arm: bool) -> None:
        """The services answer meanwhile, so that `stop` works. The agent waits for the first diagnostics."""
        start_up(
            self._loop, zero=zero, arm=arm, serve=self._serve_realtime, interrupted=lambda: not self._session.running
        )


def main(rig_kind: str) -> None:
    name = f'{rig_kind}_driver'
    with open_session(name, role='plant') as session:
        options = session.options
        if not (options.port and options.rig):
            raise BadInput(f'{name} needs the parameters port and rig: the serial device and the file of your rig.')
        rig = read_rig(options.rig)
        if rig.kind != rig_kind:
            raise BadInput(f'{options.rig}: kind: is {rig.kind}. Start {rig.kind}_driver, not {name}.')
        with closing(SerialPlant(rig, options.port)) as plant:
            server = _DriverServer(session, rig, ControlLoop(rig, plant), realtime=True)
            gc.freeze()  # a full collection of all that was imported would time the board out
            server.start(zero=options.zero, arm=options.arm)
            server.serve()
