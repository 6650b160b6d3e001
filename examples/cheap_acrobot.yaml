# The truth behind the tutorial's virtual board: a small Acrobot with a geared brushed motor on a plain bridge.
# Its owner does not know the friction, the dead band or the rotor, nor that the motor's leads are swapped.
kind: acrobot
joints:
  shoulder:
    mass: 0.36
    length: 0.2
    centre_of_mass: 0.155
    inertia: 0.0015
    viscous_friction: 0.001
    coulomb_friction: 0.015
    encoder: {counts_per_turn: 2400}
  elbow:
    mass: 0.22
    length: 0.3
    centre_of_mass: 0.19
    inertia: 0.0021
    viscous_friction: 0.003
    coulomb_friction: 0.04
    rotor_inertia: 1.5e-6
    rotor_gear_ratio: 19.0
    encoder: {counts_per_turn: 2400}
efforts: [-0.4, 0.0, 0.4]  # The board uses neither these nor the goal.
timing: {period: 0.2, encoder_rate: 100, integration_step: 0.001, delay: 0.008}
goal: {height: 0.125, max_steps: 50}
hardware:
  motor:
    mode: pwm
    bridge: two_inputs
    sign: -1
    supply_voltage: 12.0
    resistance: 2.6
    torque_constant: 0.016
    gear_ratio: 19.0
    dead_band: 0.05
    rated_current: 1.4
