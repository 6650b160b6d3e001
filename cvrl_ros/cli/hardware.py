"""`cvrl board` and `cvrl check`."""

import itertools
import os
import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from cvrl_ros import load_rig
from cvrl_ros.cli.output import Json, show
from cvrl_ros.errors import BadInput
from cvrl_ros.hardware.virtual.mishaps import Mishap, parse_mishap
from cvrl_ros.runs.option_help import OPTION_HELP as HELP
from cvrl_ros.storage.files import check_writable
from cvrl_ros.system.interruption import Interruption

app = typer.Typer()

RigName = Annotated[str, Option(help=HELP['rig'])]
_FAULT_HELP = (
    f'NAME from power-up, or NAME@SECONDS after the first arming. May be repeated. Names: {", ".join(Mishap)}.'
)
_CLOSE_SCALES = 0.75, 1.33
_ROUGH_HELP = "Simulate it in MuJoCo, with stiction, backlash, a cable's pull, torque ripple, lag and a poor zero."


@app.command()
def board(
    rig: RigName,
    link: Annotated[Path, Option(help='Where to link the port, to give as --port.')],
    log: Annotated[Path | None, Option(help='A CSV of the true positions and effort, written as it goes.')] = None,
    fault: Annotated[list[str] | None, Option(help=_FAULT_HELP)] = None,
    rough: Annotated[bool, Option('--rough', help=_ROUGH_HELP)] = False,
    seed: Annotated[int, Option(min=0, help="Chooses noise, roughness, and where a cart's poles are held.")] = 0,
    as_json: Json = False,
) -> None:
    """Serve the rig and its virtual board or servos on a pseudo-terminal, until Ctrl-C."""
    loaded, mishaps = load_rig(rig), [parse_mishap(text) for text in fault or ()]
    from cvrl_ros.hardware.virtual.pseudo_terminal import check_paths, serve

    check_paths(link.expanduser(), log and log.expanduser())
    with Interruption() as interruption:
        from cvrl_ros.hardware.virtual.device import device_for
        from cvrl_ros.hardware.virtual.roughness import Roughness
        from cvrl_ros.simulation.numba_start import start_numba

        start_numba('the virtual rig')
        virtual = device_for(loaded)(loaded, mishaps, seed, roughness=Roughness.draw(seed) if rough else None)
        serve(
            virtual,
            loaded,
            link.expanduser(),
            log and log.expanduser(),
            lambda: print(f'A virtual {loaded.name} is at {link}. Ctrl-C ends it.', file=sys.stderr),
            lambda: interruption.requested,
        )
    seconds = virtual.time_us / 1e6
    show({'rig': loaded.name, 'link': str(link), 'seconds': seconds}, f'The board ran for {seconds:.1f} s.', as_json)


@app.command()
def check(
    rig: RigName,
    port: Annotated[str, Option(help=HELP['port'])],
    arm: Annotated[bool, Option('--arm', help='Also pulse the motor. Your word that the rig hangs clear.')] = False,
    by_hand: Annotated[bool, Option(help='In a terminal, ask for each joint to be moved by hand.')] = True,
    out: Annotated[Path | None, Option(help='A new rig file for the findings. Defaults to NAME_checked.yaml.')] = None,
    as_json: Json = False,
) -> None:
    """Bring a rig up: find the board, and check the encoders and, with --arm, the motor."""
    loaded = load_rig(rig)
    stem = re.sub(r'_checked\d*$', '', loaded.name).replace('/', '_')
    names = (Path(f'{stem}_checked{number if number > 1 else ""}.yaml') for number in itertools.count(1))
    out = out.expanduser() if out else next(name for name in names if not os.path.lexists(name))
    if os.path.lexists(out):
        raise BadInput(f'out: {out} exists. Name a new file.')
    check_writable(out.parent, out)
    from cvrl_ros.hardware.drivable import require_drivable
    from cvrl_ros.hardware.port import require_port

    require_drivable(loaded)
    require_port(port)
    from cvrl_ros.hardware.guide import Guide, enter_pressed
    from cvrl_ros.hardware.serial_plant import SerialPlant
    from cvrl_ros.hardware.station import Station
    from cvrl_ros.simulation.numba_start import start_numba
    from cvrl_ros.system.stop_switch import stopped_since_start

    start_numba("the driver's brake")
    with Interruption() as interruption:
        operator = enter_pressed if by_hand and os.isatty(0) else None
        station = Station(
            lambda each: SerialPlant(each, port),
            lambda: interruption.requested,
            lambda: stopped_since_start(os.getpid()),
        )
        summary = Guide(station, operator).check(rig, out, arm=arm)
    show({'rig': loaded.name, 'port': port, **summary}, _findings(summary), as_json)


def _findings(summary: dict[str, Any]) -> str:
    lines = [f'Board: found, with {summary["link_errors"]} damaged frames and {summary["lost_frames"]} lost.']
    if summary['open_switch']:
        lines.append(f'It will not arm: {summary["open_switch"]}.')
    for name, encoder in summary['encoders'].items():
        lines.append(f'Encoder of {name}: sign {encoder["sign"]}, gear_ratio {encoder["gear_ratio"]:g}.')
    if not summary['encoders']:
        turned = [key for key in summary['changes'] if key.startswith('joints.')]
        lines += [f'By the motion, {key} is {summary["changes"][key]}.' for key in turned]
        lines.append('Encoders: direction and scale not checked. Run this in a terminal, to move them by hand.')
    if motor := summary['motor']:
        dead_band = '' if motor['dead_band'] is None else f', dead_band {motor["dead_band"]:g}'
        lines.append(
            f'Motor: sign {motor["sign"]}{dead_band}. Its torque is {motor["torque_scale"]:.2f} '
            f"times the file's, if the masses are right. Its joint's dry friction is {motor['friction']:.2g}."
        )
        if motor['watchdog_tested']:
            lines.append('Watchdog: proven. The motor cut its torque by itself within 125 ms of silence.')
        if not _CLOSE_SCALES[0] < motor['torque_scale'] < _CLOSE_SCALES[1]:
            lines.append('That scale is far from 1: look again at the masses, and at the constants in `hardware`.')
    else:
        lines.append('Motor: add --arm to check it.')
    if summary['out']:
        lines.append(f'Wrote {summary["out"]}.')
    return '\n'.join(lines)
