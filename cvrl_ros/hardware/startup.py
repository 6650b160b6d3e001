"""Brings a real rig up without ROS: connect, and if asked, zero and arm."""

from collections.abc import Callable

from cvrl_ros.control.loop import ControlLoop
from cvrl_ros.control.plant import Refused
from cvrl_ros.errors import JobFailed
from cvrl_ros.hardware.port import Clock
from cvrl_ros.hardware.serial_plant import LIFT_SECONDS, SerialPlant

_BOOT_SECONDS = 5.0  # A bootloader takes up to three.
_ZERO_SECONDS = 4.0


def start_up(
    loop: ControlLoop,
    *,
    zero: bool,
    arm: bool,
    serve: Callable[[], object] | None = None,
    interrupted: Callable[[], bool] = lambda: False,
) -> None:
    """Blocks for a few seconds, or raises `JobFailed`. Once it has armed, the loop must tick within 100 ms.

    `serve` keeps the loop ticking meanwhile, in place of `await_frame`. A stop in that time cancels the arming.
    """
    plant, stops = loop.plant, loop.stops
    assert isinstance(plant, SerialPlant)

    def connect() -> None:
        if loop.frame is None and plant.drive.absent:
            raise JobFailed(f'cannot connect: {plant.drive.trouble}')
        if loop.frame is None:
            raise Refused(plant.drive.trouble)

    def arm_unless_stopped() -> None:
        if loop.stops == stops:
            loop.arm()

    def keep_trying(verb: str, attempt: Callable[[], object], seconds: float) -> None:
        deadline = plant.clock.monotonic() + seconds
        while not interrupted():
            serve() if serve else await_frame(loop, plant.clock)
            try:
                attempt()
                return
            except Refused as refusal:
                if plant.clock.monotonic() >= deadline:
                    raise JobFailed(f'cannot {verb}: {str(refusal).rstrip(".")}.') from None

    keep_trying('connect', connect, _BOOT_SECONDS)
    if zero:
        keep_trying('zero', loop.zero, _ZERO_SECONDS + plant.rig.mechanics.swing_seconds)
    if arm:
        lifting = plant.drive.zeroed and plant.homing.by_hand and plant.motion.passed
        if lifting and plant.obstacle:
            plant.tell(f'To start, {plant.obstacle}.')
        keep_trying('arm', arm_unless_stopped, LIFT_SECONDS if lifting else 0.0)


def await_frame(loop: ControlLoop, clock: Clock) -> bool:
    """Handles a frame if one is due, and otherwise sleeps until one may be."""
    if loop.tick():
        return True
    clock.sleep(loop.plant.seconds_until_frame())
    return False
