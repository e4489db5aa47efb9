import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from diagnostics.series import HOUR, MINUTE, SECOND
from fleet.telemetry.reading import Trace
from fleet.telemetry.thinning import thin


@given(st.lists(st.floats(-50, 200), min_size=1, max_size=300), st.integers(1, 50))
def test_every_buckets_peaks_survive_at_their_own_times(values, minutes):
    times, values = np.arange(len(values)) * MINUTE, np.array(values)
    thinned = thin(Trace(times, values), minutes * MINUTE)
    np.testing.assert_array_equal(thinned.values, values[thinned.times // MINUTE])
    for bucket in range(0, len(values), minutes):
        kept = thinned.values[thinned.times // (minutes * MINUTE) == bucket // minutes]
        assert (kept.min(), kept.max()) == (
            values[bucket : bucket + minutes].min(),
            values[bucket : bucket + minutes].max(),
        )
        assert len(kept) <= 4


def test_a_gap_is_drawn_as_a_gap_but_a_change_of_rate_is_not():
    slow = np.arange(50) * 10 * MINUTE
    fast = slow[-1] + np.arange(1, 50) * 10 * SECOND
    times = np.concatenate([slow, fast, fast + 5 * HOUR])
    thinned = thin(Trace(times, np.ones(len(times))), MINUTE)
    assert thinned.times[np.isnan(thinned.values)].tolist() == [fast[-1] + 1]
