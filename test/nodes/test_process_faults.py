"""A share of `python -m benchmarks.faults`, against real processes."""

import pytest

from namespaces import Unavailable
from nodes.process_faults import inject


@pytest.mark.parametrize(
    'kind',
    [('driver', 'interrupted'), ('driver', 'frozen and orphaned'), ('agent', 'killed while saving'), ('disk', 'full')],
    ids=' '.join,
)
def test_no_fault_breaks_a_promise(tmp_path, kind):
    try:
        assert not inject(kind, tmp_path, seed=0)
    except Unavailable as reason:
        pytest.skip(str(reason))
