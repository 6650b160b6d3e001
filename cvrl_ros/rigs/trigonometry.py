"""Sine, cosine and arctangent without branches or library calls, so that loops over lanes vectorise."""

import math

import numpy as np

from cvrl_ros.compiled import fma, inlined

# Taylor series in x², highest power first. The first two reach rounding error over ±π/2.
_SINE = tuple((-1) ** k / math.factorial(2 * k + 1) for k in reversed(range(10)))
_COSINE = tuple((-1) ** k / math.factorial(2 * k) for k in reversed(range(11)))
_ARCTANGENT = tuple((-1) ** k / (2 * k + 1) for k in reversed(range(13)))
_PI_REMAINDER = math.sin(math.pi)  # π minus its nearest float
_TAN_PI_8 = math.tan(math.pi / 8)


@inlined
def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    total = coefficients[0]
    for coefficient in coefficients[1:]:
        total = fma(total, x, coefficient)
    return total


@inlined
def sine_cosine(angle: float) -> tuple[float, float]:
    half_turns = np.rint(angle * (1 / math.pi))
    rest = fma(half_turns, -_PI_REMAINDER, fma(half_turns, -math.pi, angle))
    sign = 1.0 if np.rint(0.5 * half_turns) == 0.5 * half_turns else -1.0
    square = rest * rest
    return sign * rest * _polynomial(_SINE, square), sign * _polynomial(_COSINE, square)


@inlined
def arctangent(x: float) -> float:
    """Accurate to 2e-12: the argument is moved to within π/8 of 0, π/4 or π/2."""
    size = abs(x)
    small, large = size < _TAN_PI_8, size > 1 / _TAN_PI_8
    above = size if small else (-1.0 if large else size - 1.0)
    below = 1.0 if small else (size if large else size + 1.0)
    centre = 0.0 if small else (math.pi / 2 if large else math.pi / 4)
    rest = above / below
    angle = fma(rest, _polynomial(_ARCTANGENT, rest * rest), centre)
    return -angle if x < 0 else angle
