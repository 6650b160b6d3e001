"""Starts numba in a process of our own: quickly if its cache is warm, and with a word to the user if not."""

import sys

from numba.core import event

_BLAS = 'scipy.linalg.cython_blas'


class _Notice(event.Listener):
    def __init__(self, what: str) -> None:
        self._text = f'Compiling {what}. This can take a minute; later starts reuse the result.\n'

    def on_start(self, _: object) -> None:
        sys.stderr.write(self._text)
        self._text = ''

    def on_end(self, _: object) -> None:
        pass


def start_numba(what: str) -> None:
    event.register('numba:compile', _Notice(what))  # sent only for a kernel that the cache lacks
    if _BLAS not in sys.modules:
        # This module would spend 0.2 s on importing SciPy's BLAS, for np.correlate, which no kernel calls.
        sys.modules[_BLAS] = None  # type: ignore[assignment]
        try:
            import numba.np.arraymath  # noqa: F401
        finally:
            del sys.modules[_BLAS]
