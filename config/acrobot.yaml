# The Acrobot of Shibuya, Shimada and Hamagami. Units are SI; docs/rigs.md lists every key.
kind: acrobot
gravity: 9.8
joints:
  shoulder:
    mass: 1.0
    length: 1.0
    centre_of_mass: 0.5
    inertia: 1.0
    speed_clamp: 12.566370614359172  # 4π
  elbow:
    mass: 1.0
    length: 1.0
    centre_of_mass: 0.5
    inertia: 1.0
    speed_clamp: 28.274333882308138  # 9π
efforts: [-1.0, 0.0, 1.0]
timing:
  period: 0.2
  encoder_rate: 20
  integration_step: 0.05
  delay: 0.0
goal:
  height: 0.5
  max_steps: 3000
