"""Keeps a real motor safe when the rig file is wrong, by comparing the motion with what the file predicts.

A probe of gentle pushes comes before any other torque. A rig that is far from its file trips, and one that is only
somewhat stronger gets less effort. docs/safety.md says what this cannot see.
"""

import math
from typing import NamedTuple

import numpy as np

from cvrl_ros.control.motion_fit import Estimate, Fit, MotionFitter
from cvrl_ros.control.motion_terms import MotionLog, Terms
from cvrl_ros.control.plant import Frame, PlantFault
from cvrl_ros.control.probe import SECONDS, Probe
from cvrl_ros.control.suspects import Sluggish, Suspects, SwingsWrongWay
from cvrl_ros.rigs.schema import Rig


class _Tolerance(NamedTuple):
    gain: tuple[float, float]
    following: tuple[float, float]
    errors: float
    """By how many standard errors an estimate must lie outside."""
    least_pull: float


# Honest errors in the masses and in two of the motor's constants give gains from 0.51 to 2.14.
_AFTER_PROBE = _Tolerance((0.42, 2.4), (0.5, 1.8), 1.5, 0.0)
# In large swings the model's errors outweigh a weak motor, and people push a rig.
_RUNNING = _Tolerance((0.0, 4.0), (0.1, 4.0), 4.0, 4.0)
# Links that are 30 % heavier than written hide as much torque, and the true effort must stay under twice the largest.
_MOST_APPARENT_EFFORT = 1.4
_MOST_APPARENT_AT_REST = 1.3
_BACK_EMF_ERROR = 0.25
_BACK_EMF_BOUNDS = (0.6, 1.65)
_BACK_EMF_ERRORS = 3.0
_MOST_EXTRA_GRAVITY = 0.7  # as a share of the file's, for the same inertia
_MOST_DOUBT = 1.0
_LEAST_DRAG = 0.35  # of the file's; honest errors leave 0.41
_LEAST_CEILING = 0.25
_LEAST_TRAVEL_SHARE = 0.2
# If friction takes this share of the largest effort, the joint only creeps, and no fit of that can be trusted.
_STICKY_LEVEL = 0.55
_LEAST_STICKY_TRAVEL_SHARE = 0.085
_PROBE_TRAVEL = 0.3  # in rad or m
_PROBE_COUNTS = 60
_CREEP = 0.03  # of the probe's speed; friction is at its least predictable below that
_RESPONSE_SECONDS = (0.01, 0.02, 0.03, 0.05)
_USUAL_ROUNDING = 1.5  # in counts, of a second difference
_MOST_ROUNDING = 2.0
# An honest rig's response is at most its gain times the level, and twice that as friction helps to reverse it.
_JOLT = 0.3
_JOLT_GAIN = 6.0
_WINDOW_SECONDS = 0.11
_RUNNING_SECONDS = 1.2
_REVIEW_SECONDS = 0.1
_FEED_MEMORY_SECONDS = 20.0


class MotorResponse(NamedTuple):
    """Apparent torque = gain · (effort + feed · speed) + offset, for a positive effort."""

    gain: float = 1.0
    offset: float = 0.0
    feed: Estimate = Estimate(0.0, 0.0)
    lag: int = 0
    """In frames."""


class MotionCheck:
    def __init__(
        self, rig: Rig, frame_seconds: float, resolutions: list[float], dead_effort: float, drag: float
    ) -> None:
        rig = rig.behind_the_board()
        self._rig, self._frame_seconds, self._resolutions = rig, frame_seconds, resolutions
        self._gross_share = 1 + dead_effort / rig.max_effort
        self._drag = drag
        self._driven, mechanics = rig.driven_index, rig.mechanics
        self._suspects = Suspects(rig)
        mobility = np.linalg.inv(mechanics.mass_matrix(mechanics.rest_pose))[self._driven]
        # A joint that the motor should barely move would otherwise count for too much.
        self._accelerations = rig.max_effort * np.maximum(np.abs(mobility), 0.1 * mobility[self._driven])
        self._push_seconds = self._choose_push_seconds()
        window_seconds = max(min(_WINDOW_SECONDS, 0.75 * self._push_seconds), 4 * frame_seconds)
        top_speeds = self._accelerations * self._push_seconds / 2
        self._first_motions = np.maximum(np.multiply(resolutions, 1.5), _CREEP * top_speeds * frame_seconds)
        creeping_speeds = (_CREEP * top_speeds).tolist()
        self._log = MotionLog(mechanics, self._driven, resolutions, creeping_speeds, frame_seconds, window_seconds)
        self._fitter = MotionFitter(rig, mechanics, self._log.acceleration_noise, dead_effort, drag)
        self._review_frames = round(_REVIEW_SECONDS / frame_seconds)
        self._frames = 0
        self.distrust()

    def distrust(self) -> None:
        """No torque but the probe's, until that has been passed again."""
        self.passed = False
        self.sticking_effort = 0.0
        """The most that may fail to move the rig."""
        self.response = MotorResponse()
        self.motor_fit: Fit | None = None
        self.interrupt()

    def interrupt(self) -> None:
        """The motor is off. A probe that is under way must start again."""
        self._probe: Probe | None = None
        self._log.restart(_RUNNING_SECONDS if self.passed else SECONDS + 1)

    @property
    def probing(self) -> bool:
        return self._probe is not None

    def start_probe(self, frame: Frame) -> None:
        """The rig must be at rest."""
        self.distrust()
        self._probe = Probe(self._frame_seconds, self._push_seconds, self._gross_share)
        self._highest_level = 0.0
        self._work = 0.0
        self._lowest = np.array(frame.positions)
        self._highest = np.array(frame.positions)
        self._idle_frames = 0

    def probe_effort(self) -> float:
        """Call on each frame of the probe."""
        assert self._probe
        self._idle_frames = 0
        return self._rig.max_effort * self._probe.next_share()

    def limit(self, effort: float, speed: float) -> float:
        """As much of an effort as is safe at this speed of the driven joint. Nothing, until the probe is passed."""
        if not (effort and self.passed):
            return 0.0
        direction = math.copysign(1, effort)
        return direction * min(abs(effort), self._ceiling(direction * speed))

    def _ceiling(self, speed: float) -> float:
        """The largest effort that is safe, if the driven joint has this speed in the effort's direction."""
        gain, offset, feed, _ = self.response
        most = self._rig.max_effort
        at_rest = (_MOST_APPARENT_AT_REST * most - offset) / gain
        at_speed = (_MOST_APPARENT_EFFORT * most - offset) / gain - feed.value * speed - feed.error * abs(speed)
        return max(min(most, at_rest, at_speed), 0.0)

    def watch(self, frame: Frame) -> None:
        """Call on each frame while the motor may be on. Raises `PlantFault`."""
        self._log.append(frame)
        self._frames += 1
        review_due = self._frames % self._review_frames == 0
        try:
            if self._probe:
                self._watch_probe(self._probe, frame, review_due)
            elif review_due and (terms := self._log.terms()):
                self._review_running(terms)
        except PlantFault:
            self.distrust()
            raise

    def _choose_push_seconds(self) -> float:
        """Long enough to count the motion well, and short enough to fit a dozen into the probe."""
        limit = self._rig.joint_list[self._driven].soft_limit.position or math.inf
        travel = min(max(_PROBE_TRAVEL, _PROBE_COUNTS * self._resolutions[self._driven]), limit / 5)
        return min(max(2 * math.sqrt(travel / self._accelerations[self._driven]), 0.06), 0.16)

    def _watch_probe(self, probe: Probe, frame: Frame, review_due: bool) -> None:
        self._idle_frames += 1
        if self._idle_frames > self._review_frames and not probe.finished:
            self.interrupt()  # The gate has shut, as the agent is silent.
            return
        self._work += frame.gross_effort * frame.velocities[self._driven] * self._frame_seconds
        np.minimum(self._lowest, frame.positions, out=self._lowest)
        np.maximum(self._highest, frame.positions, out=self._highest)
        self._highest_level = max(self._highest_level, probe.level)
        if self._response(_MOST_ROUNDING) > _JOLT + _JOLT_GAIN * self._highest_level * self._gross_share:
            raise PlantFault(self._suspects.of_a_jolt())
        moved = bool(np.any(self._highest - self._lowest > self._first_motions))
        probe.watch(self._response(_USUAL_ROUNDING), moved=moved, most=self._ceiling(0.0) / self._rig.max_effort)
        if not (probe.finished or review_due):
            return
        if terms := self._log.terms():
            self._fit_motor(terms)
        if probe.finished:
            self._judge_probe(probe, terms)
            self.passed = True
            self.interrupt()

    def _response(self, rounding: float) -> float:
        spans = (max(1, round(seconds / self._frame_seconds)) for seconds in _RESPONSE_SECONDS)
        return float(np.max([self._log.least_accelerations(span, rounding) / self._accelerations for span in spans]))

    def _fit_motor(self, terms: Terms) -> None:
        if (found := self._fitter.motor(terms)) is None:
            return
        self.motor_fit, lag = found
        gain, full = self.motor_fit.estimate(gain=1), self._full_share(self.motor_fit)
        # Whatever makes the gain wrong may make the back-EMF as wrong.
        feed = Estimate(0.0, self._fitter.drag_scale * (_BACK_EMF_ERROR + abs(full.value - 1)))
        if gain.low(2) > 0:
            feed = feed.combined(self.motor_fit.estimate(gain=self._drag / gain.value, drag=-1 / gain.value))
            self.response = MotorResponse(gain.value, (full.value - gain.value) * self._rig.max_effort, feed, lag)
        else:
            self.response = MotorResponse(max(full.value, 1.0), 0.0, feed, lag)

    def _full_share(self, fit: Fit) -> Estimate:
        """The torque that the largest effort gives, as a share of it."""
        return fit.estimate(gain=self._gross_share, dead=-1 / self._rig.max_effort)

    def _judge_probe(self, probe: Probe, terms: Terms | None) -> None:
        if terms:
            self._check_encoders(terms, _AFTER_PROBE)
        self._require_motion(probe)
        self.sticking_effort = (1.0 if self._is_sticky(probe) else probe.idle_level) * self._rig.max_effort
        if (fit := self.motor_fit) and self._ceiling(0.0) < _LEAST_CEILING * self._rig.max_effort:
            raise PlantFault(self._suspects.of_the_largest_effort(self._full_share(fit).value))
        if fit and not self._is_sticky(probe):
            self._judge_motor(fit)
        elif self._work < 0:  # From rest, a motor can only have put energy in.
            raise PlantFault(self._suspects.of_a_gain(-1.0))
        elif fit and self._drag and (drag := fit.estimate(drag=1 / self._drag)).high(_BACK_EMF_ERRORS) < _LEAST_DRAG:
            # Friction can only slow a joint. Making up for a back-EMF that is not there would feed the swing.
            raise Sluggish(self._suspects.of_back_emf(max(drag.value, 0.0)))

    def _is_sticky(self, probe: Probe) -> bool:
        written = self._rig.joint_list[self._driven].coulomb_friction / self._rig.max_effort
        return max(probe.idle_level, written) >= _STICKY_LEVEL

    def _judge_motor(self, fit: Fit) -> None:
        if fit.estimate(gravity=1).low(_AFTER_PROBE.errors) > _MOST_EXTRA_GRAVITY:
            raise PlantFault(self._suspects.of_quick_swings())
        gain, full = fit.estimate(gain=1), self._full_share(fit)
        if full.error > _MOST_DOUBT:  # Some joint moved so much that the pushes stayed too small to measure.
            raise PlantFault(self._suspects.of_a_jolt())
        self._check_gain(gain if full.value > 0 else full, _AFTER_PROBE)
        if _outside(full, _AFTER_PROBE.gain, _AFTER_PROBE.errors):
            raise _fault_for(full.value)(self._suspects.of_the_largest_effort(full.value))
        # The back-EMF's share of the supply does not depend on the masses, so it shows smaller slips.
        least, most = (fit.estimate(drag=1, gain=-bound * self._drag) for bound in _BACK_EMF_BOUNDS)
        if self._drag and (least.high(_BACK_EMF_ERRORS) < 0 or most.low(_BACK_EMF_ERRORS) > 0):
            raise PlantFault(self._suspects.of_back_emf(fit.estimate(drag=1 / self._drag).value / gain.value))

    def _require_motion(self, probe: Probe) -> None:
        expected = self._accelerations[self._driven] * probe.level * self._push_seconds**2 / 4
        least = expected * (_LEAST_STICKY_TRAVEL_SHARE if self._is_sticky(probe) else _LEAST_TRAVEL_SHARE)
        if self._highest[self._driven] - self._lowest[self._driven] < least - self._resolutions[self._driven] / 2:
            raise Sluggish(self._suspects.of_a_standstill())

    def _review_running(self, terms: Terms) -> None:
        if not terms.gross_effort.any():
            return
        self._check_encoders(terms, _RUNNING)
        if gain := self._fitter.gain(terms, self.response.lag):
            self._check_gain(gain, _RUNNING)
        if feed := self._fitter.feed(terms, self.response.lag):
            # Each stretch of motion is reviewed many times, and must count once.
            news = feed._replace(error=feed.error * math.sqrt(_RUNNING_SECONDS / _REVIEW_SECONDS))
            known = self.response.feed
            aged = known._replace(error=known.error * (1 + _REVIEW_SECONDS / _FEED_MEMORY_SECONDS))
            self.response = self.response._replace(feed=aged.combined(news))

    def _check_encoders(self, terms: Terms, tolerance: _Tolerance) -> None:
        for joint in range(len(self._resolutions)):
            following = None if joint == self._driven else self._fitter.following(terms, joint, tolerance.least_pull)
            if following and _outside(following, tolerance.following, tolerance.errors):
                text = self._suspects.of_following(joint, following.value)
                is_mirrored = following.value < 0 and not _outside(
                    Estimate(-following.value, following.error), tolerance.following, tolerance.errors
                )
                raise SwingsWrongWay(text, joint) if is_mirrored else PlantFault(text)

    def _check_gain(self, gain: Estimate, tolerance: _Tolerance) -> None:
        if _outside(gain, tolerance.gain, tolerance.errors):
            raise _fault_for(gain.value)(self._suspects.of_a_gain(gain.value))


def _fault_for(gain: float) -> type[PlantFault]:
    return Sluggish if abs(gain) < 1 else PlantFault


def _outside(estimate: Estimate, bounds: tuple[float, float], errors: float) -> bool:
    return estimate.high(errors) < bounds[0] or estimate.low(errors) > bounds[1]
