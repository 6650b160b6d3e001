"""A virtual fdcanusb, with moteus servos behind it."""

from cvrl_ros.hardware.servos.bus import CanFrame
from cvrl_ros.hardware.servos.fdcanusb import padded
from cvrl_ros.hardware.virtual.moteus import VirtualMoteus
from cvrl_ros.hardware.virtual.servo_chain import ServoChain

_LONGEST_FRAME = 64
_CRC_POLYNOMIAL = 0x197


def checksum(text: bytes) -> bytes:
    """mjbots' library wants it on every port that lacks the real adapter's USB ids."""
    crc = 0
    for byte in text:
        crc ^= byte
        for _ in range(8):
            crc = (crc << 1) ^ (_CRC_POLYNOMIAL if crc & 0x80 else 0)
    return b'*%02X' % crc


class VirtualFdcanusb(ServoChain):
    line_end = b'\n'

    def _make_servo(self, joint: int) -> VirtualMoteus:
        slots = {each.encoder_slot: other for other, each in enumerate(self.units.servos) if each.id is None}
        servo_id = self.units.servos[joint].id
        assert servo_id
        return VirtualMoteus(servo_id, self.mishaps, lambda slot: self._shafts[slots[slot]] if slot in slots else None)

    def _obey(self, line: bytes) -> bytes:
        text, star, claimed = line.strip().partition(b'*')
        if star and checksum(text) != star + claimed.upper():
            answers = [b'ERR checksum']
        else:
            answers = self._answers(text.split()) if text else []
        if star:
            answers = [answer + b' ' + checksum(answer + b' ') for answer in answers]
        return b''.join(answer + b'\r\n' for answer in answers)

    def _answers(self, words: list[bytes]) -> list[bytes]:
        match words:
            case [b'can', b'send' | b'std' | b'ext', identifier, data, *flags]:
                if b''.join(flags).strip(b'BbFfRr'):
                    return [b'ERR unknown flag']
                try:
                    frame = CanFrame(int(identifier, 16), bytes.fromhex(data.decode()))
                except ValueError:
                    return [b'ERR invalid data']
                if len(frame.data) > _LONGEST_FRAME:
                    return [b'ERR data invalid length']
                return [b'OK', *map(_received_line, self._replies_to(frame))]
        return [b'ERR unknown command']


def _received_line(frame: CanFrame) -> bytes:
    return f'rcv {frame.identifier:04X} {padded(frame.data).hex().upper()} e B F r x-1'.encode()
