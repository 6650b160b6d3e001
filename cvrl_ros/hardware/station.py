"""A rig that one program opens several times, each time with another rig file."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from cvrl_ros.control.loop import ControlLoop
from cvrl_ros.control.plant import Refused
from cvrl_ros.errors import JobFailed
from cvrl_ros.hardware.serial_plant import SerialPlant
from cvrl_ros.hardware.startup import await_frame, start_up
from cvrl_ros.rigs.schema import Rig
from cvrl_ros.system.priority import Priority, real_time

_SETTLING_SECONDS = 60.0


def _print(text: str) -> None:
    print(text, file=sys.stderr)


class Station:
    """`stopped` says whether `cvrl stop` has run, which may be while no port is open."""

    def __init__(
        self,
        connect: Callable[[Rig], SerialPlant],
        interrupted: Callable[[], bool] = lambda: False,
        stopped: Callable[[], bool] = lambda: False,
        say: Callable[[str], object] = _print,
    ) -> None:
        self._connect = connect
        self._interrupted = interrupted
        self._stopped = stopped
        self._was_zeroed = False
        self.say = say

    @contextmanager
    def opened(self, rig: Rig, *, zero: bool) -> Iterator[tuple[ControlLoop, SerialPlant]]:
        """The first zero rests on the operator's word. A later one waits until the last motion has died down."""
        with closing(self._connect(rig)) as plant, real_time(Priority.PLANT, plant.clock is time):
            loop = ControlLoop(rig, plant)
            first = zero and not self._was_zeroed
            start_up(loop, zero=first, arm=False, interrupted=lambda: self._interrupted() or self._stopped())
            self.check_stop(plant)
            if zero and not first:
                self._zero_once_still(loop, plant)
            self._was_zeroed |= zero
            yield loop, plant

    def check_stop(self, plant: SerialPlant | None = None) -> None:
        """Raises after Ctrl-C or `cvrl stop`."""
        if self._interrupted():
            raise KeyboardInterrupt
        if (plant and plant.stop_requested()) or self._stopped():
            raise JobFailed('`cvrl stop` has stopped it.')

    def _zero_once_still(self, loop: ControlLoop, plant: SerialPlant) -> None:
        self.say('Stay clear: it starts again by itself once the rig is at rest.')
        deadline = plant.clock.monotonic() + _SETTLING_SECONDS
        while True:
            self.check_stop(plant)
            await_frame(loop, plant.clock)
            try:
                loop.zero()
                return
            except Refused as refusal:
                if plant.clock.monotonic() > deadline:
                    raise JobFailed(f'cannot zero: {refusal}.') from None
