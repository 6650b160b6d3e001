"""The `simulator` node."""

import os
from contextlib import closing

from cvrl_ros.control.loop import ControlLoop
from cvrl_ros.control.plant_telemetry import Pace, PlantTelemetry
from cvrl_ros.control.simulated_plant import SimulatedPlant
from cvrl_ros.nodes.plant_server import PlantServer
from cvrl_ros.nodes.session import open_session
from cvrl_ros.simulation.numba_start import start_numba
from cvrl_ros.system.stop_switch import Holder, StopSwitch


def main() -> None:
    start_numba('the simulator')
    with open_session('simulator', role='plant') as session:
        options = session.options
        rig = session.rig
        plant = SimulatedPlant(rig, options.seed, options.purpose, realtime=options.realtime)
        loop = ControlLoop(rig, plant, options.first_episode)
        loop.arm()
        namespace = session.node.get_namespace()
        pace = Pace.CLOCK if options.realtime or options.paced else Pace.FAST
        with (
            closing(StopSwitch(Holder(rig.name, os.getpid(), namespace=namespace))) as switch,
            PlantTelemetry(rig, pace, namespace=namespace) as plant.telemetry,
        ):
            PlantServer(session, rig, loop, realtime=options.realtime, switch=switch).serve()
