import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ouslope._moments import Chunk
from ouslope._moments._seams import Seamed

N_STEPS = 30


@given(st.sets(st.integers(1, N_STEPS - 1)), st.integers(1, 8), st.randoms())
def test_each_step_is_read_once_after_those_it_needs(cuts, memory, random):
    def read(chunk, n_skipped):
        starts = chunk.rows[:-1, 0].tolist()
        assert starts == list(range(chunk.offset, chunk.offset + len(starts)))
        assert not chunk.offset or n_skipped >= memory
        return starts[n_skipped:]

    whole = Chunk(np.arange(N_STEPS + 1)[:, None], np.ones(N_STEPS), 0, True)
    ends = [*sorted(cuts), N_STEPS]
    parts = [Seamed.of(read, memory, c) for c in map(whole.cut, [0, *ends], ends)]
    while len(parts) > 1:
        k = random.randrange(len(parts) - 1)
        parts[k : k + 2] = [parts[k] + parts[k + 1]]
    assert parts[0].total == list(range(N_STEPS))
