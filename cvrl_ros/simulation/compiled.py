"""How this package compiles its hot loops."""

import atexit
import hashlib
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from cvrl_ros.simulation.kernel_cache import check_cache

any_int: Callable[[Any], Any] = np.int64
"""For a constant that is passed to a kernel, which numba would otherwise compile anew for each value."""


@cache
def _cache_folder() -> str | None:
    """Numba misses edits to a kernel that another file calls, so the folder's name covers all of them."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parents[1].glob('**/*.py')))
    digest = hashlib.sha256(b''.join(text for text in sources if b'from cvrl_ros.simulation.compiled import' in text))
    user_cache = Path(os.environ.get('XDG_CACHE_HOME') or Path.home() / '.cache')
    folder = Path(numba.config.CACHE_DIR or user_cache / 'cvrl_ros') / digest.hexdigest()[:16]
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    if os.access(folder, os.W_OK):
        check_cache(folder)
        atexit.register(check_cache, folder, written_after=time.time())
        return str(folder)
    print(f'warning: {folder} cannot be written to, so each start compiles anew. Set NUMBA_CACHE_DIR.', file=sys.stderr)
    return None


def _compile[Function: Callable[..., Any]](function: Function, compiler: Any = numba.njit, **options: bool) -> Function:
    folder = _cache_folder()
    users_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = folder
    try:
        # Kernels allocate nothing, so reference counting, which costs more than their arithmetic, is off.
        return cast(Function, compiler(cache=bool(folder), error_model='numpy', _nrt=False, **options)(function))
    finally:
        numba.config.CACHE_DIR = users_folder


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile without fast-math, so that a lane's result is the same alone and beside others."""
    return _compile(function, nogil=True, no_cfunc_wrapper=True)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that becomes part of its caller, whose loop can then be vectorised."""
    return _compile(function, nogil=True, no_cfunc_wrapper=True, forceinline=True)


def callback(function: Any, signature: Any) -> Any:
    """Kernels can call it by its `address`, in this process and for as long as it is kept."""
    return _compile(function, partial(numba.cfunc, signature))


def pinned[Function: Callable[..., Any]](compiled: Function) -> Function:
    """For a caller whose arguments always have the first call's types. Checking tuples of arrays takes microseconds."""
    entry_point = None

    def call(*arguments: Any) -> Any:
        nonlocal entry_point
        entry_point = entry_point or cast(Any, compiled).compile(tuple(map(numba.typeof, arguments)))
        return entry_point(*arguments)

    return cast(Function, call)


@intrinsic
def fma(typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, rounded once. Asking for it by name rounds alike in vector and scalar code."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fma(*arguments)

    return numba.float64(numba.float64, numba.float64, numba.float64), generate


@intrinsic
def prefetch(typing_context: Any, address: Any) -> Any:
    """Start loading the cache line at an address, which need not be valid."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
        prototype = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
        function = builder.module.declare_intrinsic('llvm.prefetch', [pointer], prototype)
        for_reading, keep_close, is_data = flag(0), flag(3), flag(1)
        builder.call(function, [builder.inttoptr(arguments[0], pointer), for_reading, keep_close, is_data])

    return numba.void(numba.uint64), generate
