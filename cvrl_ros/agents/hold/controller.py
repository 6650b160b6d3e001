"""From readings to efforts, for a block of lanes: the observer, the greedy effort, and a learned correction to it."""

import math
from typing import Any, NamedTuple

import numpy as np

from cvrl_ros.agents.dqn.vector_maths import tanh
from cvrl_ros.agents.hold.deadlock import break_deadlock, forget_deadlock, new_deadlock_watch
from cvrl_ros.agents.hold.features import FEATURES, squash
from cvrl_ros.agents.hold.greedy import Planner, choose, copy_motion, new_bodies, new_planner
from cvrl_ros.agents.hold.matrix_product import add_product
from cvrl_ros.agents.hold.memory import SIGNALS, UNITS
from cvrl_ros.agents.hold.observer import correct, foresee, forget, new_observer, predict
from cvrl_ros.agents.hold.perceptron import WIDTH, forward
from cvrl_ros.agents.hold.settings import HoldSettings
from cvrl_ros.agents.hold.zero_filter import FRICTION, find_zero, forget_zero, new_zero_filter, remove_zero
from cvrl_ros.rigs.acrobot import AcrobotRig
from cvrl_ros.simulation.compiled import any_int, inlined, kernel
from cvrl_ros.simulation.dynamics import LANES, new_blocks

# The correction's inputs, by their first row.
_GREEDY, _VALUE, _SLOW_MOTION = FEATURES, FEATURES + 1, FEATURES + 2
_FOUND = _SLOW_MOTION + 2
_SIGNALS = _FOUND + 2
_UNITS = _SIGNALS + SIGNALS
INPUTS = _UNITS + UNITS
_MEMORY_STATE = np.dtype(
    [
        ('inputs', 'f4', (WIDTH, LANES)),
        ('drives', 'f4', (LANES, WIDTH)),
        ('potentials', 'f4', (UNITS, LANES)),
        *((name, 'f8', (LANES,)) for name in ('shares', 'authority')),
    ]
)


class Weights(NamedTuple):
    """What a policy file stores."""

    value: Any
    correction: Any
    memory: Any


class Controller(NamedTuple):
    planner: Planner
    observers: Any
    estimates: Any
    zero_filters: Any
    deadlock_watches: Any
    states: Any


def new_controller(rig: AcrobotRig, settings: HoldSettings) -> Controller:
    planner = new_planner(rig, settings)
    estimates, zero_filters = new_bodies(planner.models), new_zero_filter(rig, settings)
    observers = new_observer(rig, settings.observer_steps)
    controller = Controller(
        planner, observers, estimates, zero_filters, new_deadlock_watch(rig), new_blocks(_MEMORY_STATE)
    )
    for lane in range(LANES):
        restart(controller, lane)
    return controller


@kernel
def restart(controller: Controller, lane: int) -> None:
    state = controller.states[0]
    forget(controller.observers[0], lane)
    forget_zero(controller.zero_filters[0], lane)
    forget_deadlock(controller.deadlock_watches[0], lane)
    state.shares[lane] = 0.0
    for unit in range(UNITS):
        state.potentials[unit, lane] = state.inputs[_UNITS + unit, lane] = 0.0


@inlined
def _gather_inputs(state: Any, motions: Any, choices: Any, observer: Any, zero_filter: Any, lanes: int) -> None:
    """Standing is a matter of small angles and speeds, so near the top they are magnified."""
    for feature in range(FEATURES):
        for i in range(lanes):
            state.inputs[feature, i] = motions.features[feature, i]
    for i in range(lanes):
        near = motions.uprightness[i]
        state.inputs[_GREEDY, i], state.inputs[_VALUE, i] = choices.shares[i], 2 * choices.values[2, i] - 1
        state.inputs[_SLOW_MOTION, i] = near * squash(6 * motions.velocity[0, i] / motions.rate)
        state.inputs[_SLOW_MOTION + 1, i] = near * squash(3 * motions.velocity[1, i] / motions.rate)
        state.inputs[_FOUND, i] = squash(20 * zero_filter.lean[i])
        state.inputs[_FOUND + 1, i] = squash(3 * zero_filter.causes[FRICTION, i] / (zero_filter.friction + 1e-9))
        state.inputs[_SIGNALS, i] = 2 * near * squash(8 * motions.lean[0, i])
        state.inputs[_SIGNALS + 1, i] = 2 * near * squash(2 * motions.lean[1, i])
        state.inputs[_SIGNALS + 2, i] = 2 * observer.commands[0, i]
        state.inputs[_SIGNALS + 3, i] = 2 * near * squash(0.7 * observer.misses[0, i])
        state.inputs[_SIGNALS + 4, i] = 2 * near * squash(0.4 * observer.misses[1, i])
        state.inputs[_SIGNALS + 5, i] = near


@inlined
def _remember(state: Any, memory: Any, lanes: int) -> None:
    for i in range(lanes):
        for unit in range(WIDTH):
            state.drives[i, unit] = 0.0
    add_product(state.drives, state.inputs[_SIGNALS:].T, memory, lanes, any_int(SIGNALS + UNITS))
    for unit in range(UNITS):
        rate = memory[SIGNALS + UNITS, unit]
        for i in range(lanes):
            state.potentials[unit, i] += rate * (state.drives[i, unit] - state.potentials[unit, i])
        for i in range(lanes):
            state.inputs[_UNITS + unit, i] = tanh(state.potentials[unit, i])


@kernel
def decide(controller: Controller, weights: Weights, readings: Any, lanes: int) -> None:
    """`states.shares` holds the shares of full effort that were last sent, and is given the next, not yet clamped."""
    planner, observer, state = controller.planner, controller.observers[0], controller.states[0]
    model, choices, activations = planner.models[0], planner.choices[0], planner.activations[0]
    estimates, zero_filter, foreseen = controller.estimates[0], controller.zero_filters[0], planner.bodies[0]
    passive = 1 - model.driven_index
    predict(observer, model, estimates, state.shares, lanes)
    correct(observer, estimates, readings, lanes, model.period)
    find_zero(zero_filter, estimates, observer.speed_misses, passive, model.period, lanes)
    copy_motion(foreseen, estimates, lanes)
    remove_zero(zero_filter, foreseen, passive, lanes)
    foresee(observer, model, foreseen, lanes)
    choose(planner, weights.value, lanes)
    _gather_inputs(state, planner.motions[0], choices, observer, zero_filter, lanes)
    _remember(state, weights.memory, lanes)
    forward(weights.correction, state.inputs, any_int(INPUTS), lanes, activations)
    for i in range(lanes):
        # Low down the greedy effort rules alone. A correction there could learn that hanging still is cheapest.
        state.authority[i] = math.sqrt(planner.motions[0].uprightness[i])
        state.shares[i] = choices.shares[i] + state.authority[i] * activations.outputs[i]
    break_deadlock(controller.deadlock_watches[0], readings, planner.motions[0], state.shares, lanes)
