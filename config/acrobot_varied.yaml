# acrobot.yaml as it might really be built: a little friction, encoders, uncertain masses, and never quite at rest.
# A policy that trains here cannot owe its score to one lucky swing. See docs/results.md.
kind: acrobot
gravity: 9.8
joints:
  shoulder:
    mass: 1.0
    length: 1.0
    centre_of_mass: 0.5
    inertia: 1.0
    viscous_friction: 0.01
    coulomb_friction: 0.01
    encoder: {counts_per_turn: 2400}
    speed_clamp: 12.566370614359172  # 4π
  elbow:
    mass: 1.0
    length: 1.0
    centre_of_mass: 0.5
    inertia: 1.0
    viscous_friction: 0.01
    coulomb_friction: 0.01
    encoder: {counts_per_turn: 2400}
    speed_clamp: 28.274333882308138  # 9π
efforts: [-1.0, 0.0, 1.0]
start_spread: 0.05
timing:
  period: 0.2
  encoder_rate: 20
  integration_step: 0.05
goal:
  height: 0.5
  max_steps: 3000
variation:
  dynamics: 0.05
