"""What a rig file says about the board and the motor's driver. Simulated plants ignore it."""

from cvrl_ros.validation import Schema


class Hardware(Schema):
    pass
