# Matsuki's two-pole cart, with Gym's constants. Units are SI; docs/rigs.md lists every key.
kind: cartpole
gravity: 9.8
joints:
  cart:
    mass: 1.0
    # The track is long enough to stop from anywhere that the task allows.
    soft_limit: {position: 4.0}
    hard_limit: {position: 5.0}
  short_pole:
    mass: 0.1
    length: 1.0
    centre_of_mass: 0.5
    inertia: 0.008333333333333333  # a uniform rod
  long_pole:
    mass: 0.3
    length: 3.0
    centre_of_mass: 1.5
    inertia: 0.225
efforts: [-10.0, 10.0]
senses_velocities: true
start_spread: 0.05
timing:
  period: 0.02
  encoder_rate: 200
  integration_step: 0.005
  delay: 0.0
goal:
  cart_position: 2.4
  pole_angle: 0.20943951023931953  # 12°
  max_steps: 200
