"""What a moteus's fault codes mean, after mjbots' reference."""

ENCODER_FAULTS = 35, 42, 43
FIRST_LIMITING_CODE = 96
"""From here on a code only says what holds the torque down."""
HEAT_LIMITS = {
    100: 'servo.fault_temperature',
    101: 'servo.motor_fault_temperature',
    106: 'servo.fet_junction_fault_temperature, which it also assumes for a minute after power-up',
}
_MEANINGS = {
    32: 'its encoder found no magnet during calibration',
    33: 'its gate driver has a fault, most often because the supply sagged under load',
    34: 'over voltage: the supply passed servo.max_voltage, as happens if it cannot take back what braking gives',
    35: 'its encoder has a fault; check the magnet',
    36: 'its motor is not calibrated; run `moteus_tool --calibrate`',
    37: 'its firmware overran a PWM cycle',
    38: 'over temperature; let it cool',
    39: 'it was started outside servopos.position_min and position_max',
    40: 'under voltage: the supply is too low',
    41: 'its configuration was changed while it ran',
    42: 'it has no valid encoder for commutation',
    43: 'it has no valid encoder for its output',
    44: 'its gate driver could not be enabled',
    45: 'a stop position was used with speed or acceleration limits',
    46: 'its firmware missed a deadline',
    47: 'servo.bemf_feedforward is set without an acceleration limit',
    48: 'servopos.position_min or position_max is out of range',
    49: 'its position error passed servo.fault_position_error',
    50: 'its speed error passed servo.fault_velocity_error',
    51: 'its transistors are over temperature; let it cool',
    52: 'its motor is over temperature; let it cool',
}


def describe_fault(code: int) -> str:
    return f'fault {code}: {_MEANINGS.get(code, "see the fault codes in the moteus reference")}'
