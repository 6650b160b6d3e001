"""An Acrobot or Pendubot on MuJoCo. It shares no equation with our simulator, so it can judge what we fit and train."""

import math
import random
from dataclasses import replace
from typing import Any

from cvrl_ros.errors import BadInput
from cvrl_ros.hardware.virtual.roughness import Roughness
from cvrl_ros.rigs.acrobot import AcrobotRig, Actuator
from cvrl_ros.rigs.joints import Link
from cvrl_ros.rigs.schema import Rig

_LONGEST_STEP = 0.001
_ROTOR = 2  # its place among MuJoCo's joints, after the links
_STRIBECK_SPEED = 0.1  # rad/s, over which friction falls from sticking to sliding
_LIGHTEST_ROTOR = 0.01  # of the driven joint's inertia, as a rotor without any could not cross the backlash


class RoughRig:
    """Each joint's `coulomb_friction` is its stiction. The seed chooses how far from hanging it starts."""

    def __init__(self, rig: Rig, roughness: Roughness, step_seconds: float, seed: int = 0) -> None:
        if not isinstance(rig, AcrobotRig):
            raise BadInput(f'rough: `{rig.name}` is a {rig.kind}, and only an Acrobot or a Pendubot can be rough.')
        mujoco = _import_mujoco()
        actuator = rig.actuator or Actuator()
        self._roughness = roughness = replace(
            roughness,
            backlash=max(roughness.backlash, actuator.backlash),
            current_lag=max(roughness.current_lag, actuator.lag),
        )
        self._effort_limit = actuator.effort_limit or math.inf
        self._substeps = math.ceil(round(step_seconds / _LONGEST_STEP, 6))
        self._dt = step_seconds / self._substeps
        self._model = mujoco.MjModel.from_xml_string(_model_text(rig, roughness, self._dt))
        self._data = mujoco.MjData(self._model)
        self._step = mujoco.mj_step
        self._angles = self._data.qpos
        self._speeds = self._data.qvel
        self._applied = self._data.qfrc_applied
        self._friction = self._model.dof_frictionloss
        self._stiction = self._friction.tolist()
        self._gear = _gear_ratio(getattr(rig.joints, rig.driven_joint))
        self._stribeck_speeds = [_STRIBECK_SPEED, _STRIBECK_SPEED, _STRIBECK_SPEED * self._gear]
        self._lag_share = -math.expm1(-self._dt / roughness.current_lag) if roughness.current_lag else 1.0
        self._lagged_effort = 0.0
        self._push_torque = 0.0
        self._push_steps = 0

        self.positions = self._angles[:_ROTOR]
        self.velocities = self._speeds[:_ROTOR]
        draws = random.Random(f'zero {seed}')
        self.positions[:] = [draws.uniform(-roughness.zero_error, roughness.zero_error) for _ in rig.joint_names]
        self._angles[_ROTOR] = self._gear * self.positions[rig.driven_index]

    def advance(self, effort: float) -> None:
        """One step, with this effort asked of the current loop."""
        rough = self._roughness
        effort = min(max(effort, -self._effort_limit), self._effort_limit)
        for _ in range(self._substeps):
            self._lagged_effort += self._lag_share * (effort - self._lagged_effort)
            phase = rough.ripples_per_turn * self._angles.item(_ROTOR) / self._gear + rough.ripple_phase
            self._applied[_ROTOR] = self._lagged_effort * (1 + rough.ripple * math.sin(phase)) / self._gear
            self._applied[0] = self._push_torque if self._push_steps > 0 else 0.0
            self._push_steps -= 1
            for joint, speed in enumerate(self._speeds.tolist()):
                stuck = math.exp(-((speed / self._stribeck_speeds[joint]) ** 2))
                share = rough.sliding_share + (1 - rough.sliding_share) * stuck
                self._friction[joint] = share * self._stiction[joint]
            self._step(self._model, self._data)

    def push(self, torque: float, seconds: float) -> None:
        """A hand on the upper link, with this torque about the shoulder, from now on."""
        self._push_torque = torque
        self._push_steps = round(seconds / self._dt)

    def jam(self, joint: int) -> None:
        self._model.dof_armature[joint] = 1e9
        self.velocities[joint] = 0.0


def _import_mujoco() -> Any:
    try:
        import mujoco
    except ImportError:
        raise BadInput('rough: a rough rig needs MuJoCo. Install the `rough` extra, or `pip install mujoco`.') from None
    return mujoco


def _model_text(rig: AcrobotRig, rough: Roughness, dt: float) -> str:
    """The motor's rotor is a body of its own, which a tendon keeps within the backlash of its link."""
    shoulder = rig.joints.shoulder
    elbow = rig.joints.elbow
    driven = getattr(rig.joints, rig.driven_joint)
    gear = _gear_ratio(driven)
    inertia = max(driven.rotor_inertia, _LIGHTEST_ROTOR * rig.mechanics.lightest_inertias[rig.driven_index] / gear**2)
    rotor = f"""
        <body>
          <joint name="rotor" frictionloss="{rough.gearbox_share * driven.coulomb_friction / abs(gear)}"/>
          <inertial pos="0 0 0" mass="1e-9" diaginertia="{f'{inertia} ' * 3}"/>
        </body>"""

    def link(name: str, body: Link, spring: str = '') -> str:
        is_driven = name == rig.driven_joint
        dry = body.coulomb_friction * (1 - rough.gearbox_share if is_driven else 1)
        armature = 0.0 if is_driven else body.rotor_inertia * body.rotor_gear_ratio**2
        return f"""
          <joint name="{name}" damping="{body.viscous_friction}" frictionloss="{dry}" armature="{armature}" {spring}/>
          <inertial pos="0 0 {-body.centre_of_mass}" mass="{body.mass}" diaginertia="{f'{body.inertia} ' * 3}"/>"""

    # MuJoCo's constraints are soft. These impedances make a stuck joint creep by less than a count in a minute.
    hard = f'{2 * _LONGEST_STEP} 1'
    play = max(rough.backlash, 1e-9)
    return f"""
    <mujoco>
      <compiler angle="radian"/>
      <option timestep="{dt}" gravity="0 0 {-rig.gravity}" integrator="RK4"><flag contact="disable"/></option>
      <default><joint axis="0 1 0" solreffriction="{hard}" solimpfriction="0.9999 0.9999 0.001"/></default>
      <worldbody>
        <body>
          {link('shoulder', shoulder, f'stiffness="{rough.cable_stiffness}" springref="{rough.cable_rest}"')}
          <body pos="0 0 {-shoulder.length}">{link('elbow', elbow)}</body>
          {rotor if rig.driven_joint == 'elbow' else ''}
        </body>
        {rotor if rig.driven_joint == 'shoulder' else ''}
      </worldbody>
      <tendon>
        <fixed limited="true" range="{-play} {play}" solreflimit="{hard}" solimplimit="0.95 0.95 0.001">
          <joint joint="{rig.driven_joint}" coef="1"/>
          <joint joint="rotor" coef="{-1 / gear}"/>
        </fixed>
      </tendon>
    </mujoco>"""


def _gear_ratio(link: Link) -> float:
    return link.rotor_gear_ratio or 1.0
