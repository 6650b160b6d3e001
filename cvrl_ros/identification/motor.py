"""From what a log says was asked of the motor, to the torque that a model of the motor gives."""

from dataclasses import replace

import numpy as np

from cvrl_ros.errors import BadInput
from cvrl_ros.hardware.arduino.units import BoardUnits
from cvrl_ros.identification.log import Duties, Log
from cvrl_ros.identification.terms import Terms
from cvrl_ros.rigs.acrobot import AcrobotRig
from cvrl_ros.rigs.hardware import Bridge, Motor
from cvrl_ros.rigs.schema import Rig

# A first-order lag is a spread of delays. Three of them have its first five moments.
_LAG_DELAYS, _LAG_SHARES = np.polynomial.laguerre.laggauss(3)
INPUT_TERMS = 'delay', 'lag', 'torque_limit', 'full_effort', 'dead_band', 'back_emf'
"""Those that `mean_loads` reads."""


def board_motor(rig: Rig) -> Motor | None:
    """The motor, if a board sets its duty. A servo controls its own torque."""
    return rig.hardware.motor if rig.hardware and isinstance(rig.hardware.motor, Motor) else None


def with_duties(log: Log, template: Rig) -> Log:
    """Undoes the driver's arithmetic, which made each logged torque from a duty and a speed by its rig file."""
    rig = log.driver_rig or template
    motor = board_motor(rig)
    if not motor or log.torques[:, 1 - rig.driven_index].any():
        return log
    try:
        units = BoardUnits(rig)
    except BadInput:  # No board has run with this file.
        return log
    back_emf = units.drag / units.full_effort
    driven = np.arange(2) == rig.driven_index
    asked = log.torques != 0
    shares = asked * (log.torques / units.full_effort + back_emf * log.speeds)
    duties = np.sign(shares) * (motor.dead_band + (1 - motor.dead_band) * np.abs(shares))
    connected = asked | (driven & (motor.bridge is Bridge.NO_ENABLE))
    return replace(log, duties=Duties(duties, connected, units.full_effort, motor.dead_band, back_emf))


def as_written(terms: Terms, log: Log) -> Terms:
    """With the motor that the driver believed in."""
    if not log.duties:
        return terms
    duties = log.duties
    return terms._replace(full_effort=duties.full_effort, dead_band=duties.dead_band, back_emf=duties.back_emf)


def net_torques(log: Log, terms: Terms) -> tuple[np.ndarray, np.ndarray]:
    """For each sample and joint: the torque at the measured speed, and how much it falls for each rad/s more."""
    torques = log.torques
    drags = np.zeros_like(torques)
    if log.duties:
        duties = log.duties.values
        shares = np.sign(duties) * np.maximum(np.abs(duties) - terms.dead_band, 0) / (1 - terms.dead_band)
        drags = terms.full_effort * terms.back_emf * log.duties.connected
        torques = terms.full_effort * shares - drags * log.speeds
    # A saturated torque does not fall with speed. If it did, it would pull any light model along the measured motion.
    return torques.clip(-terms.torque_limit, terms.torque_limit), drags * (np.abs(torques) < terms.torque_limit)


def mean_loads(log: Log, terms: Terms, edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Between each two times: the torque at standstill, and the drag. A voltage comes late, but back-EMF at once."""
    torques, drags = net_torques(log, terms)
    columns = np.hstack([torques + drags * log.speeds, drags])
    if terms.lag:
        delays = terms.delay + terms.lag * (_LAG_DELAYS - 1)
        means = np.tensordot(_LAG_SHARES, [log.means(columns, edges - delay) for delay in delays], 1)
    else:
        means = log.means(columns, edges - terms.delay)
    return means[:, :2], means[:, 2:]


def corrected_motor(log: Log, terms: Terms, template: AcrobotRig) -> AcrobotRig | None:
    """The template with the dead band and the back-EMF of the fit. None if its motor did not make the log.

    Motion shows no torque in N·m, so the template's resistance or full-scale current still sets that.
    """
    motor = board_motor(template)
    if not (template.hardware and motor and log.duties and bool(log.duties.back_emf) == (motor.mode == 'pwm')):
        return None
    keys = {'dead_band': round(float(terms.dead_band), 4)}
    if motor.supply_voltage and motor.resistance:
        effort_per_amp = terms.back_emf * motor.supply_voltage
        keys['torque_constant'] = float(f'{effort_per_amp / motor.gear_ratio:.4g}')
        # No board takes a file whose efforts are beyond its motor's stall torque.
        highest = 0.998 * effort_per_amp * motor.supply_voltage / template.max_effort
        keys['resistance'] = min(motor.resistance, float(f'{highest:.4g}'))
    hardware = template.hardware.model_copy(update={'motor': motor.model_copy(update=keys)})
    return template.model_copy(update={'hardware': hardware})
