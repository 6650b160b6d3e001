# A template for an Acrobot with CubeMars AK motors in MIT mode, behind slcan or SocketCAN. docs/servos.md is the guide. Units are SI.
# The links are those of acrobot_bench.yaml: copy the file, and replace their numbers with your own.
kind: acrobot
gravity: 9.81
joints:
  shoulder:  # the upper link, with all that it carries, the elbow's servo too
    mass: 0.5234602302310271
    length: 0.2  # from the shoulder to the elbow
    centre_of_mass: 0.2  # from the joint
    inertia: 0.01094879038227203  # about the centre of mass
    viscous_friction: 0.001
    coulomb_friction: 0.25132741228718347  # N·m
    rotor_inertia: 6.287203962819607e-05
    rotor_gear_ratio: -6.0
    # counts_per_turn is the precision that training assumes. gear_ratio is turns of the servo's output for each
    # turn of the joint, as with a belt; the servo's own gearbox does not count.
    encoder: {counts_per_turn: 2400, gear_ratio: 1.0}
    # A soft limit ends the episode and brakes. A hard one switches the motor off. Keep both inside the cables' reach.
    soft_limit: {position: 6.283185307179586, speed: 20.0}
    hard_limit: {position: 9.42477796076938, speed: 30.0}
  elbow:  # the lower link, measured from the upper one
    mass: 0.6255677234174437
    length: 0.3
    centre_of_mass: 0.25569305436052964
    inertia: 0.009970894693799519
    viscous_friction: 0.001
    coulomb_friction: 0.18849555921538758
    rotor_inertia: 6.287203962819607e-05
    rotor_gear_ratio: -6.0
    encoder: {counts_per_turn: 2400, gear_ratio: 1.0}
    soft_limit: {position: 6.283185307179586, speed: 20.0}
    hard_limit: {position: 9.42477796076938, speed: 30.0}
# The agent's torques at the elbow. Nothing ever asks for more than the largest.
efforts: [-1.0, 0.0, 1.0]
timing:
  period: 0.2
  encoder_rate: 100  # the servos are read 100 to 500 times a second
  integration_step: 0.002
  delay: 0.0
goal:
  height: 0.125
  max_steps: 50
# Training meets rigs from these ranges, so that a policy does not depend on an exact model.
variation:
  dynamics: 0.02
  friction: 0.1
  delay: 0.015
  zero_error: 0.12  # friction can hold the links 7° off vertical while they are zeroed
  start: 0.12
hardware:
  drive: cubemars
  # A model stands for position_range, speed_range, torque_range and sign. Write any that your firmware has otherwise.
  servos:
    shoulder: {id: 1, model: AK80-6_V2}  # never enabled
    elbow: {id: 2, model: AK80-6_V2}
  motor:
    rated_torque: 6.0  # the data sheet's continuous torque at the output, not its peak
    heating_time: 10.0  # the winding's thermal time constant; shorter is safer
    sign: 1  # `cvrl check --arm` finds it
