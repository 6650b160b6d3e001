"""What a stop has done, in words."""

from cvrl_ros.system.stop_switch import Holder, Outcome

NOTHING_TO_STOP = 'None of your programs drives a rig here. A `cvrl run` or launch that is still starting will not arm.'
EMERGENCY_ADVICE = 'If a rig is moving, use its emergency stop.'
_MOTOR_TEXTS = {
    Outcome.CONFIRMED: 'The motor is off until it is armed again.',
    Outcome.TIMED_OUT: 'Its program is busy or frozen, so the watchdog has cut the motor. It will not start by itself.',
    Outcome.UNCONFIRMED: 'THE MOTOR MAY STILL BE ON.',
}
_BRIDGE_TEXTS = {
    Outcome.CONFIRMED: 'Zero effort has been sent, and no other will be until it is armed again.',
    Outcome.UNCONFIRMED: 'Its bridge is frozen or was killed, so THE LAST EFFORT MAY STILL BE ON.',
}


def describe_stop(holder: Holder, outcome: Outcome) -> str:
    where = f'process {holder.pid}'
    if holder.namespace:
        where += f', namespace {holder.namespace}'
    if not holder.port:
        return f'Stopped the simulation of {holder.rig} ({where}). It waits for its arm service.'
    verb = 'Could not stop' if outcome is Outcome.UNCONFIRMED else 'Stopped'
    texts = _MOTOR_TEXTS if holder.has_watchdog else _BRIDGE_TEXTS
    return f'{verb} {holder.rig} on {holder.port} ({where}). {texts[outcome]}'
