"""A share of `python -m benchmarks.faults`: each kind of fault once, and proof that the checks can fail."""

import pytest

from cvrl_ros.control import gate
from cvrl_ros.hardware.arduino.link import BoardLink
from cvrl_ros.hardware.virtual import board_logic
from hardware.simulated_faults import KINDS, KINDS_OF, Trial


@pytest.mark.parametrize('seed', range(len(KINDS)), ids=KINDS)
def test_no_fault_breaks_a_promise(seed):
    assert not Trial(seed).play().violations


@pytest.mark.parametrize('drive', ['moteus', 'cubemars'])
@pytest.mark.parametrize('kind', ['driver killed', 'driver frozen', 'forged frames', 'host suspended', 'unplug'])
def test_no_fault_breaks_a_promise_of_a_servo(drive, kind):
    assert not Trial(KINDS_OF[drive].index(kind), drive).play().violations


@pytest.mark.parametrize(
    ('kind', 'breakage', 'violation'),
    [
        ('forged frames', (board_logic.BoardLogic, 'duty', 600), 'the effort passed the limit'),
        ('driver killed', (board_logic, 'TIMEOUT_US', 10**7), 'the effort outlived the driver'),
        ('agent killed', (gate, '_LIFETIME_PERIODS', 50), 'the effort outlived the agent'),
        ('stop', (BoardLink, 'disarm', lambda link: link.arm() or link.output(300)), 'the effort outlived a trip'),
    ],
)
def test_a_broken_safeguard_is_noticed(monkeypatch, kind, breakage, violation):
    monkeypatch.setattr(*breakage)
    trials = (Trial(KINDS.index(kind) + turn * len(KINDS)).play() for turn in range(10))
    assert any(violation in text for trial in trials for text in trial.violations)
