"""What a rig's response to pulses shows of its motor and of the signs in its file.

Motion shows only ratios, so the file's masses are taken as true.
"""

import math
from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from cvrl_ros.control.motion_fit import Estimate, Fit, MotionFitter, Regressor
from cvrl_ros.control.motion_terms import MotionLog, Terms
from cvrl_ros.control.plant import Frame
from cvrl_ros.control.suspects import MISMATCH, Suspects
from cvrl_ros.errors import JobFailed
from cvrl_ros.hardware.drive import drive_for
from cvrl_ros.rigs.schema import Rig

# A long window averages the counts' rounding away, but a probe that has tripped leaves too few of them.
_WINDOW_SECONDS = 0.27
_FEWEST_WINDOWS = 18
_SLIPPING_SHARE = 0.6
_FEWEST_ROWS = 6
_CREEP_SECONDS = 0.005  # of full acceleration; friction is at its least predictable below that speed
_MOST_FITS = 12
_SETTLED = 0.002  # of the largest effort
_UNKNOWN = 30.0
_MODEL_ERROR = 0.2
# Honest errors in the masses and in two of the motor's constants give scales from 0.51 to 2.14.
_SCALES = 0.45, 2.3
_FOLLOWINGS = 0.6, 1.6
_CLEAN_FIT = 0.04
_MOST_UNEXPLAINED = 0.15
_FEWEST_COUNTS = 100
_LEAST_DEAD = 0.04  # of the largest effort
_MOST_DEAD_ERROR = 0.05  # likewise
_FAR_DEAD = 0.15  # likewise
_NEARER_SHARE = 0.8  # Such a measurement tends to be too high.
_DEAD_SHARE_OF_BREAKAWAY = 0.55
_MOST_DEAD_BAND = 0.5
# The torque constant and the supply, honestly measured, give 0.76 to 1.26.
_BACK_EMFS = 0.7, 1.4
_ERRORS = 2.0
_RECOIL_FRAMES = 5
_FEWEST_RECOILS = 60
_CLEAR_CORRELATION = 0.4
DEAD_BAND = 'hardware.motor.dead_band'


class TooLittleTorque(JobFailed):
    """Friction or a dead band may have hidden the motor, so a larger effort may do."""


class MotorFinding(NamedTuple):
    torque_scale: Estimate
    """The true torque over the file's, beyond the dead band."""
    dead_band: Estimate
    """As a share of full duty."""
    friction: float
    """The driven joint's dry friction."""
    strongest_push: Estimate
    """The torque that the largest positive duty gave."""
    back_emf: Estimate
    """What it takes from the torque, for each unit of speed and of the scale."""
    unexplained: float
    sure_dead_band: float
    """One that is too wide adds torque to every command, so one that may be none is none."""


class PulseResponse:
    def __init__(self, rig: Rig, frames: Sequence[Frame], frame_seconds: float) -> None:
        assert rig.hardware
        self._rig = rig
        self._frames = frames
        self._motor = rig.hardware.motor
        self._driven = rig.driven_index
        self._mechanics = mechanics = rig.mechanics
        units = drive_for(rig).scales(rig)
        self._drag = units.drag
        self._full_gross = units.full_effort / (1 - self._motor.dead_band)
        self._seconds = frame_seconds * (1 + sum(1 + frame.skipped for frame in frames))
        resolutions = units.resolutions
        self._resolution = resolutions[self._driven]
        inertias = mechanics.mass_matrix(mechanics.rest_pose)
        creeping_speeds = _CREEP_SECONDS * rig.max_effort * np.abs(np.linalg.inv(inertias)[self._driven])
        window = max(min(_WINDOW_SECONDS, self._seconds / _FEWEST_WINDOWS), 4 * frame_seconds)
        self._log = MotionLog(mechanics, self._driven, resolutions, creeping_speeds.tolist(), frame_seconds, window)
        rounding = float(np.linalg.norm(inertias[self._driven] * self._log.acceleration_noise))
        self._noise = math.hypot(rounding, 0.005 * rig.max_effort)
        self._fitter = MotionFitter(rig, mechanics, self._log.acceleration_noise, 0.0, units.drag)

    def trusted_finding(self) -> MotorFinding:
        """Raises `JobFailed` if the motion does not pin the motor down, or is far from the file's."""
        suspects = Suspects(self._rig)
        finding = self._finding([1] * len(self._rig.joint_names))
        if finding is None:
            raise TooLittleTorque(f'{suspects.of_a_standstill()}.')
        poor = finding.unexplained > _MOST_UNEXPLAINED
        counts = np.ptp([frame.positions[self._driven] for frame in self._frames]) / self._resolution
        loose = finding.dead_band.error * self._full_gross > _MOST_DEAD_ERROR * self._rig.max_effort
        if (poor and counts < _FEWEST_COUNTS) or (loose and not poor and self._motor.has_dead_band):
            raise TooLittleTorque(
                'the rig moved too little to tell its motor from friction. Raise the efforts by half.'
            )
        if poor:
            raise JobFailed(
                f'{MISMATCH}: the best fit misses {min(finding.unexplained, 1):.0%} of the motion. Look for a loose '
                'encoder, link or mount, or anything that touches the rig'
                f'{"; and at hardware.motor.mode and bridge" if self._motor.has_dead_band else ""}.'
            )
        if not _SCALES[0] < finding.torque_scale.value < _SCALES[1]:
            failure = TooLittleTorque if finding.torque_scale.value < 1 else JobFailed
            raise failure(f'{suspects.of_a_gain(finding.torque_scale.value)}.')
        least, most = (bound * self._drag for bound in _BACK_EMFS)
        # Where it is small, it cannot be told from viscous friction.
        matters = self._drag * max(abs(frame.velocities[self._driven]) for frame in self._frames) > self._rig.max_effort
        if matters and (finding.back_emf.high(3) < least or finding.back_emf.low(3) > most):
            raise JobFailed(f'{suspects.of_back_emf(finding.back_emf.value / self._drag)}.')
        return finding

    def mend(self, mirrored_joint: int | None = None) -> dict[str, Any]:
        """After a trip: the signs and dead band with which the file would fit, by key. Nothing, if none would.

        `mirrored_joint` is one that the probe saw swing the wrong way. It can tell from less motion.
        """
        followings = self._followings()
        least, most = _FOLLOWINGS
        if not all(least - each.error < abs(each.value) < most + each.error for each in followings):
            return {}
        signs = [-1 if following.high(_ERRORS) < 0 else 1 for following in followings]
        if mirrored_joint is not None:
            signs[mirrored_joint] = -1
        finding = self._finding(signs)
        scale = finding.torque_scale if finding else Estimate(0.0, math.inf)
        size = Estimate(abs(scale.value), scale.error)
        # A reversed encoder misleads the probe, whose pushes may then be too alike to show the scale.
        is_guess = mirrored_joint is not None and bool(finding and finding.unexplained > _MOST_UNEXPLAINED)
        if (size.low(1) > _SCALES[1] and not is_guess) or (size.high(_ERRORS) < _SCALES[0] and min(signs) > 0):
            return {}
        motor_sign = self._motor_sign(finding)
        # A mirror image moves alike, so of the two, take the one with fewer changes.
        mirror = -1 if motor_sign + sum(signs) < 0 else 1
        changes: dict[str, Any] = {
            f'joints.{name}.encoder.sign': -joint.encoder.sign
            for name, joint, sign in zip(self._rig.joint_names, self._rig.joint_list, signs, strict=True)
            if mirror * sign < 0
        }
        if mirror * motor_sign < 0:
            changes['hardware.motor.sign'] = -self._motor.sign
        if finding and self._motor.has_dead_band and _SCALES[0] < size.value < _SCALES[1]:
            band = finding.dead_band
            usable = round(max(band.low(1), 0.0), 4)
            if abs(band.value - self._motor.dead_band) > _ERRORS * band.error and usable != self._motor.dead_band:
                changes[DEAD_BAND] = usable
        return changes

    def _motor_sign(self, finding: MotorFinding | None) -> int:
        """If the fit cannot tell, the work can: from rest, a motor can only have put energy in."""
        if finding and abs(finding.strongest_push.value) > _ERRORS * finding.strongest_push.error:
            return int(math.copysign(1, finding.strongest_push.value))
        travel = np.ptp([frame.positions[self._driven] for frame in self._frames])
        work = sum(frame.gross_effort * frame.velocities[self._driven] for frame in self._frames)
        return -1 if work < 0 and travel > _ERRORS * self._resolution else 1

    def nearer_dead_band(self) -> dict[str, float]:
        """By key, one to measure again with, if the file's is so far off that it has spoilt the pulses."""
        finding = self._finding([1] * len(self._rig.joint_names))
        if finding is None or not _SCALES[0] < finding.torque_scale.value < _SCALES[1]:
            return {}
        lacking = finding.dead_band.low(_ERRORS) - self._motor.dead_band
        if not self._motor.has_dead_band or lacking * self._full_gross < _FAR_DEAD * self._rig.max_effort:
            return {}
        return {DEAD_BAND: round(self._motor.dead_band + _NEARER_SHARE * lacking, 4)}

    def wider_dead_band(self) -> dict[str, float]:
        """By key, one to try if the rig was sluggish: a part of the duty that first moved it. The rest is friction."""
        if not self._motor.has_dead_band:
            return {}
        start = self._frames[0].positions[self._driven]
        idle = takewhile(lambda frame: abs(frame.positions[self._driven] - start) < 2 * self._resolution, self._frames)
        duties = [abs(frame.gross_effort) / self._full_gross for frame in idle]
        if len(duties) == len(self._frames):  # It may as well be jammed, or have no power.
            return {}
        band = round(min(_DEAD_SHARE_OF_BREAKAWAY * max(duties), _MOST_DEAD_BAND), 4)
        lacking = (band - self._motor.dead_band) * self._full_gross
        return {DEAD_BAND: band} if lacking > _FAR_DEAD * self._rig.max_effort else {}

    def _followings(self) -> list[Estimate]:
        """How far each joint moves with the driven one, as a share of what it should. 1 where nothing shows."""
        joints = range(len(self._rig.joint_names))
        terms = self._terms([1 for _ in joints], 0.0)
        found = (
            self._fitter.following(terms, joint, least_pull=0.0) if terms and joint != self._driven else None
            for joint in joints
        )
        return [following or Estimate(self._recoil_sign(joint), 0.0) for joint, following in enumerate(found)]

    def _recoil_sign(self, joint: int) -> float:
        """For a joint that sticks too often to be fitted: −1 if the driven joint's jerks clearly kick it wrongly."""
        positions = np.array([frame.positions for frame in self._frames])[::_RECOIL_FRAMES, [joint, self._driven]]
        if joint == self._driven or len(positions) < _FEWEST_RECOILS:
            return 1.0
        recoils, jerks = np.diff(positions, 2, axis=0).T
        coupling = self._mechanics.mass_matrix(self._mechanics.rest_pose)[joint, self._driven]
        agreement = -np.sign(coupling) * recoils @ jerks
        return -1.0 if agreement < -_CLEAR_CORRELATION * np.linalg.norm(recoils) * np.linalg.norm(jerks) else 1.0

    @property
    def has_mirrored_joint(self) -> bool:
        return any(following.high(_ERRORS) < 0 for following in self._followings())

    def _finding(self, signs: list[int]) -> MotorFinding | None:
        """A duty inside the dead band acts like one at its edge. That is not linear, so the fit is repeated."""
        dead = 0.0
        for _ in range(_MOST_FITS):
            terms = self._terms(signs, dead)
            fit = self._best_fit(terms, _MODEL_ERROR) if terms else None
            if not fit:
                return None
            gain = fit.estimate(gain=1)
            assumed = max(dead, 0.0)
            dead = min(fit.estimate(dead=1).value / gain.value, _MOST_DEAD_BAND * self._full_gross)
            if abs(max(dead, 0.0) - assumed) < _SETTLED * self._rig.max_effort:
                break
        assert fit and terms
        band = dead / self._full_gross
        band_error = fit.estimate(dead=1, gain=-dead).error / abs(gain.value) / self._full_gross
        stretch = (1 - max(band, 0.0)) / (1 - self._motor.dead_band)
        friction = max(fit.estimate(dry=1).value, 0.0)
        # Free inertias keep their errors out of the dead band, but would soak up a part of the torque's scale.
        weighed = (self._best_fit(terms, 0.0) or fit).estimate(gain=1)
        scale = Estimate(weighed.value * stretch, weighed.error * stretch)
        # Behind backlash, a gearbox's friction follows the torque as a dead band does. The fit is then rougher.
        doubt = max(fit.unexplained - _CLEAN_FIT, 0.0) * self._rig.max_effort
        sure = band > _ERRORS * band_error and dead - doubt > _LEAST_DEAD * self._rig.max_effort
        push = fit.estimate(gain=max(abs(frame.gross_effort) for frame in self._frames), dead=-1)
        drag = fit.estimate(drag=1).value / gain.value
        return MotorFinding(
            torque_scale=scale,
            dead_band=Estimate(band, band_error),
            friction=friction,
            strongest_push=push,
            back_emf=Estimate(drag, fit.estimate(drag=1, gain=-drag).error / abs(gain.value)),
            unexplained=fit.unexplained,
            sure_dead_band=round(band - doubt / self._full_gross, 4) if sure else 0.0,
        )

    def _terms(self, signs: list[int], dead: float) -> Terms | None:
        rest = np.array(self._mechanics.rest_pose)
        self._log.restart(self._seconds)
        for frame in self._frames:
            positions = rest + signs * (frame.positions - rest)
            gross = frame.gross_effort and math.copysign(max(abs(frame.gross_effort), dead), frame.gross_effort)
            self._log.append(frame._replace(positions=positions.tolist(), gross_effort=gross))
        return self._log.terms()

    def _best_fit(self, terms: Terms, posed_error: float) -> Fit | None:
        """Of the driven joint's equation, over the motor's lag in half frames."""
        joint = self._driven
        rows = terms.moving[:, joint] > _SLIPPING_SHARE
        if np.count_nonzero(rows) < _FEWEST_ROWS:
            return None
        most = self._rig.max_effort
        drag_spread = 5 * self._fitter.drag_scale
        others = {
            'dry': Regressor(-terms.soft_direction[:, joint], 0.0, most),
            'sticking': Regressor(-(terms.direction - terms.soft_direction)[:, joint], 0.0, most),
            'viscous': Regressor(-terms.speed[:, joint], 0.0, drag_spread),
            'steady': Regressor(np.ones(len(rows)), 0.0, most),
            'gravity': Regressor(-terms.gravity[:, joint], 0.0, _MODEL_ERROR),
            'posed': Regressor(-terms.posed_inertia[:, joint], 0.0, posed_error),
        }

        def fit_at(early: int, late: int) -> Fit:
            gross, push, speed = (
                (columns[:, early] + columns[:, late]) / 2
                for columns in (terms.gross_effort, terms.push, terms.powered_speed)
            )
            motor = {
                'gain': Regressor(gross, 0.0, _UNKNOWN),
                'dead': Regressor(-push, 0.0, _UNKNOWN * most),
                'drag': Regressor(-speed, self._drag, drag_spread),
            }
            return Fit(terms.total[:, joint], motor | others, rows, self._noise)

        halves = range(2 * terms.push.shape[1] - 1)
        return min((fit_at(half // 2, (half + 1) // 2) for half in halves), key=lambda fit: fit.squared_residual)
