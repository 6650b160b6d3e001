"""What the motion check saw, in words, with the rig file's keys that could explain it."""

from cvrl_ros.control.plant import PlantFault
from cvrl_ros.rigs.hardware import Motor
from cvrl_ros.rigs.joints import Cart
from cvrl_ros.rigs.schema import Rig

MISMATCH = 'the rig does not move as its file predicts'
_STILL = 0.1
_SERVO_SCALES = {
    'moteus': "each servo's own motor_position.rotor_to_output_ratio and calibration",
    'cubemars': 'each model and range in hardware.servos',
}


class Sluggish(PlantFault):
    """The motor moved the rig too little. Friction, or a dead band that the file lacks, would also do that."""


class SwingsWrongWay(PlantFault):
    def __init__(self, text: str, joint: int) -> None:
        super().__init__(text)
        self.joint = joint


class Suspects:
    def __init__(self, rig: Rig) -> None:
        assert rig.hardware
        self._names = rig.joint_names
        self._driven = rig.joint_names[rig.driven_index]
        is_cart = isinstance(rig.joint_list[rig.driven_index], Cart)
        self._other_joint = '' if is_cart else ', and at driven_joint'
        self._pulley = f'joints.{self._driven}.pulley_circumference; ' if is_cart else ''
        motor = rig.hardware.motor
        self._brushed = isinstance(motor, Motor)
        if isinstance(motor, Motor):
            supply = 'full_scale_current' if motor.mode == 'current' else 'supply_voltage, resistance'
            keys = (
                f'{self._pulley}hardware.motor.gear_ratio, torque_constant, {supply} and mode; '
                "each encoder's counts_per_turn (four times its pulses) and gear_ratio"
            )
        else:
            keys = f"{_SERVO_SCALES[rig.hardware.drive]}; each encoder's gear_ratio"
        self._scale_keys = f'{keys}; and the masses and lengths'

    def of_a_jolt(self) -> str:
        bridge = 'hardware.motor.bridge and the wiring of the bridge; at ' if self._brushed else ''
        return (
            f'{MISMATCH}: a small push moved it far too hard. Look at {bridge}{self._scale_keys}. '
            'Nobody may touch the rig while it is checked'
        )

    def of_a_gain(self, gain: float) -> str:
        if gain < 0:
            return (
                f'{MISMATCH}: the motor drives {self._driven} backwards. '
                f"Look at hardware.motor.sign and the motor's leads, and at each encoder's sign{self._other_joint}. "
                '`cvrl check --arm` finds the signs'
            )
        return f'{MISMATCH}: the motor moves it {gain:.2g} times as hard. Look at {self._scale_keys}'

    def of_the_largest_effort(self, times: float) -> str:
        dead_band = '; and at hardware.motor.dead_band, which `cvrl check --arm` finds' if self._brushed else ''
        return (
            f'{MISMATCH}: the largest effort would move it {times:.2g} times as hard. '
            f'Look at {self._scale_keys}{dead_band}'
        )

    def of_back_emf(self, times: float) -> str:
        return (
            f"{MISMATCH}: the motor's back-EMF takes {times:.2g} times the share of the supply that it should. "
            f'Look at {self._pulley}hardware.motor.gear_ratio, torque_constant and supply_voltage, '
            f'and joints.{self._driven}.encoder and viscous_friction'
        )

    def of_quick_swings(self) -> str:
        return f'{MISMATCH}: it swings far too quickly. Look at each length, centre_of_mass and inertia'

    def of_a_standstill(self) -> str:
        bridge = ', hardware.motor.dead_band and bridge' if self._brushed else ''
        return (
            f'{MISMATCH}: {self._driven} stands still, or nearly, under the largest effort. '
            f"Check that it turns freely, and the motor's power and the encoder. "
            f'Look at efforts{bridge}; and at {self._scale_keys}'
        )

    def of_following(self, joint: int, share: float) -> str:
        name = self._names[joint]
        encoders = f'joints.{name}.encoder and joints.{self._driven}.encoder'
        if abs(share) < _STILL:
            seen = (
                f'{name} stands still, or nearly, while {self._driven} moves. Check that it is free and that it counts'
            )
        elif share < 0:
            seen = f'{name} swings the wrong way as {self._driven} moves'
            return f'{MISMATCH}: {seen}. Look at the sign of {encoders}{self._other_joint}'
        else:
            seen = f'{name} swings {share:.2g} times as far as it should when {self._driven} moves'
        counts = 'counts_per_turn and ' if self._brushed else ''
        order = 'the order in which the encoders are wired' if self._brushed else 'hardware.servos'
        return (
            f'{MISMATCH}: {seen}. Look at {self._pulley}{counts}gear_ratio of {encoders}; '
            f'{order}; the lengths and centres of mass{self._other_joint}'
        )
