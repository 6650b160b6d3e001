"""`cvrl check` on simulated time, against a board that has another rig than the file."""

from cvrl_ros.errors import CvrlError
from cvrl_ros.hardware.guide import Guide
from cvrl_ros.hardware.serial_plant import SerialPlant
from cvrl_ros.hardware.station import Station
from cvrl_ros.rigs.loading import describe_rig, read_rig
from cvrl_ros.storage.yaml_text import dump_yaml
from hardware.bench import Wire


class Check:
    """`written` is a rig, or its file or name. It ends with a `summary` or an `error`."""

    def __init__(self, written, board, folder, *, arm=True, operator=None, stopped=lambda: False):
        if not isinstance(written, str):
            (folder / 'written.yaml').write_text(dump_yaml(describe_rig(written)))
            written = str(folder / 'written.yaml')
        self.out = folder / 'checked.yaml'
        self.summary = None
        self.error = ''
        self.torques = []
        """The time of each true one, and its share of the file's largest."""
        most = read_rig(written).max_effort
        step = board.step

        def watched_step(received):
            sent = step(received)
            if board.effort and board.enabled:
                self.torques.append((board.time_us * 1e-6, abs(board.effort) / most))
            return sent

        board.step = watched_step
        wire = Wire(board)
        guide = Guide(Station(lambda rig: SerialPlant(rig, wire, wire, tell=id), stopped=stopped), operator)
        try:
            self.summary = guide.check(written, self.out, arm=arm)
        except CvrlError as error:
            self.error = str(error)
        board.step(wire.to_board)
        assert not board.enabled

    @property
    def largest_share(self):
        return max((share for _, share in self.torques), default=0.0)

    @property
    def first_spell(self):
        """How long it was from the first torque until the motor was off for half a second."""
        times = [time for time, _ in self.torques]
        ends = (
            time for time, following in zip(times, [*times[1:], None], strict=True) if (following or 1e9) - time > 0.5
        )
        return next(ends) - times[0] if times else 0.0

    @property
    def rig(self):
        return read_rig(self.out)
