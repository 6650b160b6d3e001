"""The steps of `cvrl check`, as the operator meets them."""

import os
import select
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from cvrl_ros.control.loop import ControlLoop
from cvrl_ros.control.plant import PlantFault, Refused
from cvrl_ros.control.suspects import MISMATCH, Sluggish, SwingsWrongWay
from cvrl_ros.errors import JobFailed
from cvrl_ros.hardware.hand_check import found_encoder
from cvrl_ros.hardware.motor_finding import DEAD_BAND, PulseResponse, TooLittleTorque
from cvrl_ros.hardware.motor_pulses import MotorPulses
from cvrl_ros.hardware.serial_plant import SerialPlant
from cvrl_ros.hardware.startup import await_frame
from cvrl_ros.hardware.station import Station
from cvrl_ros.rigs.editing import edited_text
from cvrl_ros.rigs.loading import parse_rig, read_rig, rig_path
from cvrl_ros.rigs.schema import Rig
from cvrl_ros.storage.files import write_atomically
from cvrl_ros.storage.yaml_text import parse_yaml

_WATCH_SECONDS = 1.0
_SHOW_SECONDS = 0.1
_MOST_MENDS = 3
_MOVES = {
    'shoulder': 'Turn the upper link a quarter turn anticlockwise, to level, keeping the elbow straight',
    'elbow': 'Hold the upper link hanging, and turn the lower one a quarter turn anticlockwise, to level',
    'cart': 'Push the cart 20 cm to the right',
    'short_pole': 'Turn the short pole a quarter turn clockwise, to level',
    'long_pole': 'Turn the long pole a quarter turn clockwise, to level',
}


def enter_pressed() -> bool:
    return bool(select.select([sys.stdin], [], [], 0)[0]) and sys.stdin.readline() is not None


class CheckedFile:
    """The owner's file with the findings so far, each written at once, as a later step may fail."""

    def __init__(self, source: str | os.PathLike[str], out: Path) -> None:
        self._source = rig_path(source)
        self._out = out
        self.rig = read_rig(self._source)
        self.changes: dict[str, Any] = {}
        self._assumed: dict[str, Any] = {}

    def change(self, changes: dict[str, Any]) -> None:
        self.changes |= changes
        self.assume(changes)
        write_atomically(self._out, edited_text(self._source, self.changes).encode())

    def assume(self, changes: dict[str, Any]) -> None:
        """For the next steps only."""
        self._assumed |= changes
        content = parse_yaml(edited_text(self._source, self._assumed), str(self._out))
        self.rig = parse_rig({'name': self.rig.name, **content}, str(self._out))


class Guide:
    """`confirmed` polls for the operator's go-ahead. Without an operator the encoders are only watched."""

    def __init__(self, station: Station, confirmed: Callable[[], bool] | None = None) -> None:
        self._station = station
        self._say = station.say
        self._confirmed = confirmed

    def check(self, source: str | os.PathLike[str], out: Path, *, arm: bool) -> dict[str, Any]:
        file = CheckedFile(source, out)
        summary = self.check_encoders(file)
        try:
            motor = self.check_motor(file, by_hand=bool(summary['encoders'])) if arm else None
        except JobFailed as failure:
            if not file.changes:
                raise
            raise JobFailed(f'{failure} What was found before that is in {out}.') from None
        return summary | {'motor': motor, 'changes': file.changes, 'out': str(out) if file.changes else None}

    def check_motor(self, file: CheckedFile, *, by_hand: bool) -> dict[str, Any]:
        """What signs or a dead band explain is mended, and the mended file then starts from the beginning.

        Encoders that were checked `by_hand` keep their signs.
        """
        for mends in range(_MOST_MENDS + 1):
            pulses, fault = self._pulse(file.rig)
            response = PulseResponse(file.rig, pulses.frames, pulses.frame_seconds)
            mend = _mend(response, fault) if mends < _MOST_MENDS else {}
            doubts_the_hand = by_hand and any(key.startswith('joints.') for key in mend)
            if not mend or doubts_the_hand:
                break
            mended = ', '.join(f'{key} {new}' for key, new in mend.items())
            self._say(f'The motor is off. The motion fits with {mended}.')
            file.assume(mend)
            # That settles the signs, but gives only a rough dead band.
            if signs := {key: new for key, new in mend.items() if key != DEAD_BAND}:
                file.change(signs)
        if fault:
            raise (TooLittleTorque if isinstance(fault, Sluggish) else JobFailed)(f'{fault}.')
        finding = response.trusted_finding()
        assert file.rig.hardware
        motor = file.rig.hardware.motor
        file.change({DEAD_BAND: finding.sure_dead_band} if motor.has_dead_band else {'hardware.motor.sign': motor.sign})
        return {
            'sign': motor.sign,
            'dead_band': finding.sure_dead_band if motor.has_dead_band else None,
            'torque_scale': finding.torque_scale.value,
            'friction': finding.friction,
            'watchdog_tested': pulses.tests_watchdog,
            'unexplained': finding.unexplained,
            'largest_effort': max(abs(frame.effort) for frame in pulses.frames),
        }

    def _pulse(self, rig: Rig) -> tuple[MotorPulses, PlantFault | None]:
        """With the fault that has ended them, or nothing."""
        with self._station.opened(rig, zero=True) as (loop, plant):
            pulses = MotorPulses(loop, plant, partial(self._station.check_stop, plant))
            proof = ' First a small torque and a silence test its watchdog.' if pulses.tests_watchdog else ''
            self._say(f'Pulsing the motor.{proof}')
            try:
                pulses.play()
            except Refused as refusal:
                raise JobFailed(f'cannot arm: {refusal}.') from None
            except PlantFault as fault:
                return pulses, fault
        return pulses, None

    def check_encoders(self, file: CheckedFile) -> dict[str, Any]:
        with self._station.opened(file.rig, zero=False) as (loop, plant):
            return self._watch_encoders(loop, plant, file)

    def _watch_encoders(self, loop: ControlLoop, plant: SerialPlant, file: CheckedFile) -> dict[str, Any]:
        rig = plant.rig
        self._say(plant.drive.greeting)
        until = plant.clock.monotonic() + _WATCH_SECONDS
        positions = self._watch(loop, plant, lambda: plant.clock.monotonic() > until)
        encoders = {}
        if self._confirmed:
            at_rest = f'Now {plant.homing.zero_advice}'
            for index, (name, joint) in enumerate(zip(rig.joint_names, rig.joint_list, strict=True)):
                before, after = (self._ask(loop, plant, task)[index] for task in (at_rest, _MOVES[name]))
                encoders[name] = found_encoder(name, joint, after - before)
                file.change({f'joints.{name}.encoder.{key}': value for key, value in encoders[name].items()})
            self._ask(loop, plant, f'{at_rest}, stand clear')
        return {
            'protocol_version': plant.drive.protocol_version,
            'positions': dict(zip(rig.joint_names, positions, strict=True)),
            'open_switch': plant.drive.open_switch,
            **plant.health(),
            'encoders': encoders,
        }

    def _ask(self, loop: ControlLoop, plant: SerialPlant, task: str) -> list[float]:
        assert self._confirmed
        self._say(f'{task}, and press Enter.')
        return self._watch(loop, plant, self._confirmed)

    def _watch(self, loop: ControlLoop, plant: SerialPlant, done: Callable[[], bool]) -> list[float]:
        """Shows live positions until done, and returns the last."""
        while True:
            show_at = plant.clock.monotonic() + _SHOW_SECONDS
            while await_frame(loop, plant.clock) or plant.clock.monotonic() < show_at:
                if plant.drive.trouble:
                    raise JobFailed('the board rebooted, lost counts or fell silent. Check its cable and the encoders.')
            self._station.check_stop(plant)
            assert loop.frame
            pairs, finished = zip(plant.rig.joint_names, loop.frame.positions, strict=True), done()
            line = '  '.join(f'{name} {position:+8.3f}' for name, position in pairs)
            if finished or sys.stderr.isatty():
                print(line, end='\n' if finished else '\r', file=sys.stderr, flush=True)
            if finished:
                return loop.frame.positions


def _mend(response: PulseResponse, fault: PlantFault | None) -> dict[str, Any]:
    """By key, what to try the motor again with."""
    if fault is None:
        if response.has_mirrored_joint:
            return response.mend()
        try:
            response.trusted_finding()
        except TooLittleTorque:
            return response.nearer_dead_band() or response.wider_dead_band()
        except JobFailed:
            pass
        return response.nearer_dead_band()
    if not str(fault).startswith(MISMATCH):
        return {}
    mend = response.mend(fault.joint if isinstance(fault, SwingsWrongWay) else None)
    return response.wider_dead_band() | mend if isinstance(fault, Sluggish | SwingsWrongWay) else mend
