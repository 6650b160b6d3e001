"""Takes the last of the swing out of hanging links, by moving the driven joint against it.

A damper cannot: the links swing as one, which hardly turns the driven joint, and a gearbox's friction then locks it.

With p the passive joint and d the driven one, M the mass matrix and K gravity's stiffness, the angle
swing = q_p + (M_pd / M_pp) · q_d feels no motor torque, and obeys swing'' = −rate² · swing + leverage · q_d.
So a q_d that follows −swing' / leverage damps it, and a position servo makes the driven joint do that.
"""

import cmath
import math

from cvrl_ros.control.plant import Frame
from cvrl_ros.rigs.acrobot import AcrobotRig

_DAMPING_RATIO = 0.3
_MOST_STROKE_RATIO = 8.0  # of the driven joint's stroke to the swing
_WIDEST_STROKE = 0.9
_STROKE_SHARE_OF_LIMIT = 0.4
_OBSERVER_RATE = 1.4  # in units of the swing's rate, like the next
_MOST_SERVO_RATE = 3.0
_SERVO_SHARE_WITHIN_LAG = 0.45
_STIFFNESS = 0.6
_FRICTION_LEARNING_RATE = 3.0  # in 1/s
_SERVO_EFFORT_SHARE = 0.7
_MOST_FRICTION_SHARE = 0.6
_CALM_SWING = 0.006
_RESUMING_FACTOR = 2.0
_FRICTION_SWING = 4.0  # Each period, friction takes this many times the angle that it can hold.
_LARGE_HOLDING = 0.015
_LEAST_PROGRESS = 0.9  # The swing must fall to this share within each of its periods.
_MOST_FAILURES = 2
_GAP_FRAMES = 5


class SwingAbsorber:
    def __init__(self, rig: AcrobotRig, frame_seconds: float, lag: float) -> None:
        mechanics = rig.mechanics
        self._driven = driven = rig.driven_index
        self._passive = passive = 1 - driven
        masses = mechanics.mass_matrix(mechanics.rest_pose).tolist()
        upper, lower = mechanics.weights
        stiffnesses = [[upper + lower, lower], [lower, lower]]
        self._ratio = masses[passive][driven] / masses[passive][passive]
        self._pull = stiffnesses[passive][driven] - self._ratio * stiffnesses[passive][passive]
        self._leverage = -self._pull / masses[passive][passive]
        # A counterweighted link has no swing to absorb.
        self._usable = stiffnesses[passive][passive] > 0
        self._rate = math.sqrt(stiffnesses[passive][passive] / masses[passive][passive]) if self._usable else 1.0
        inertia = masses[driven][driven] - self._ratio * masses[passive][driven]
        weight = stiffnesses[driven][driven] - self._ratio * (stiffnesses[passive][driven] + self._pull)
        self._stroke_torque = weight - inertia * self._rate**2
        stroke_ratio = min(2 * _DAMPING_RATIO * self._rate**2 / (abs(self._leverage) + 1e-9), _MOST_STROKE_RATIO)
        self._stroke_ratio = math.copysign(stroke_ratio, self._leverage)

        servo_rate = min(_SERVO_SHARE_WITHIN_LAG / lag, _MOST_SERVO_RATE * self._rate)
        self._damping = inertia * servo_rate
        self._stiffness = _STIFFNESS * inertia * servo_rate**2
        joint = rig.joint_list[driven]
        self._widest = min(_WIDEST_STROKE, _STROKE_SHARE_OF_LIMIT * (joint.soft_limit.position or math.inf))
        self._spare_effort = _SERVO_EFFORT_SHARE * rig.max_effort
        self._most_friction = _MOST_FRICTION_SHARE * rig.max_effort
        self._friction = min(joint.coulomb_friction, self._most_friction)
        holding = rig.joint_list[passive].coulomb_friction / (abs(stiffnesses[passive][passive]) + 1e-9)
        # Where the bearing's friction is large, it ends the swing as soon, and with the links hanging straighter.
        left_to_friction = _FRICTION_SWING * holding if holding > _LARGE_HOLDING else 0.0
        self._calm = max(_CALM_SWING, 1.5 * rig.joint_list[passive].resolution, left_to_friction)
        self._frame_seconds = frame_seconds
        self._lead = cmath.exp(1j * self._rate * (lag - frame_seconds))
        self._period_frames = round(math.tau / self._rate / frame_seconds)
        self._time_ns: int | None = None

    def effort(self, frame: Frame) -> float | None:
        """Call on each frame. None while the swing is slight, the motor is too weak, or it has done no good."""
        angles = [math.remainder(angle, math.tau) for angle in frame.positions]
        stroke = angles[self._driven]
        swing = angles[self._passive] + self._ratio * stroke
        if self._time_ns is None or frame.time_ns - self._time_ns > _GAP_FRAMES * 1e9 * self._frame_seconds:
            self._start(swing, frame.velocities[self._passive] + self._ratio * frame.velocities[self._driven])
        self._time_ns = frame.time_ns
        self._observe(swing, stroke)
        phasor = complex(self._swing - self._centre, -self._speed / self._rate)
        # The torque for the swing's own pull and that for the stroke are a quarter of a period apart.
        spare = math.sqrt(max(self._spare_effort**2 - abs(self._pull * phasor) ** 2, 0.0))
        widest = min(self._widest, spare / (abs(self._stroke_torque) + 1e-9))
        if not (self._usable and widest and self._should_work(abs(phasor))):
            return None
        return self._servo(phasor, widest, stroke, frame.velocities[self._driven])

    def _start(self, swing: float, speed: float) -> None:
        self._swing = swing
        self._speed = speed
        self._centre = 0.0
        self._failures = 0
        self._resting_frames = 0
        self._working_frames = 0
        self._size_before = 0.0

    def _observe(self, swing: float, stroke: float) -> None:
        """Counts are too coarse for the speed of a small swing. A poor zero, or friction, moves its centre."""
        dt = self._frame_seconds
        self._speed += dt * (self._leverage * stroke - self._rate**2 * (self._swing - self._centre))
        self._swing += dt * self._speed
        # These gains put all three of the error's poles at −pole.
        pole = min(_OBSERVER_RATE * self._rate, 0.25 / dt)
        error = dt * (swing - self._swing)
        self._swing += 3 * pole * error
        self._speed += (3 * pole**2 - self._rate**2) * error
        self._centre += pole**3 / self._rate**2 * error

    def _should_work(self, size: float) -> bool:
        """A model that is far off can feed the swing, so each period must show progress."""
        if self._resting_frames:
            self._resting_frames -= 1
            return False
        least = self._calm if self._working_frames else _RESUMING_FACTOR * self._calm
        if size < least or self._failures >= _MOST_FAILURES:
            self._working_frames = 0
            return False
        if self._working_frames % self._period_frames == 0:
            if self._working_frames and size > _LEAST_PROGRESS * self._size_before:
                self._failures += 1
                self._resting_frames = self._period_frames
                self._working_frames = 0
                return False
            self._size_before = size
        self._working_frames += 1
        return True

    def _servo(self, phasor: complex, widest: float, stroke: float, stroke_speed: float) -> float:
        """A phasor's real part is an angle. It turns at the swing's rate, so times i·rate it is a speed."""
        wanted = -1j * self._stroke_ratio * phasor
        wanted *= min(1.0, widest / abs(wanted))
        error = wanted.real - stroke
        speed_error = (1j * self._rate * wanted).real - stroke_speed
        direction = math.copysign(1, (1j * wanted * self._lead).real)
        # Friction and a dead band, whatever the file says of them, show as a joint that lags behind.
        learned = self._friction + _FRICTION_LEARNING_RATE * self._frame_seconds * self._stiffness * error * direction
        self._friction = min(max(learned, 0.0), self._most_friction)
        foreseen = ((self._stroke_torque * wanted + self._pull * phasor) * self._lead).real
        return foreseen + self._friction * direction + self._stiffness * error + self._damping * speed_error
