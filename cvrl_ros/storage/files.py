"""Writing files whole or not at all."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cvrl_ros.errors import BadInput, JobFailed


def refusal(out: Path, problem: str) -> BadInput:
    return BadInput(f'{out}: out: {problem}. Choose another folder.')


def check_writable(folder: Path, out: Path) -> None:
    """The folder need not exist yet. `out` is what the user asked for."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.exists(path))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK | os.X_OK):
        raise refusal(out, f'{nearest} is not a folder that can be written to')


def write_failure(path: Path, error: OSError) -> JobFailed:
    return JobFailed(f'{path}: cannot write: {error.strerror}.')


def write_atomically(path: Path, content: bytes | Iterator[bytes]) -> None:
    """Readers see the old file or the new one, even after a crash or with a full disk."""
    draft = path.with_name(f'.{path.name}.{os.getpid()}.tmp')
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open('wb') as file:
                file.writelines([content] if isinstance(content, bytes) else content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise write_failure(path, error) from error


def remove_drafts(folder: Path) -> None:
    """Those of a writer that was killed. Only for a folder that nobody else is writing to."""
    for draft in folder.glob('.*.[0-9]*.tmp'):
        draft.unlink()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """One job at a time in a folder, which this makes. The lock ends with the process, however that ends."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        handle = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise refusal(folder, f'cannot be made: {error.strerror}') from error
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise refusal(folder, 'is in use by a run that is still going') from None
        yield
    finally:
        os.close(handle)
