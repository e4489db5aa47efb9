from dataclasses import dataclass

import numpy as np

from diagnostics import codec
from diagnostics.series import Floats, Series


@dataclass
class Saved:
    level: float
    matrix: Floats | None
    tail: Series


def test_nested_arrays_come_back_equal_and_writable():
    tail = Series(np.array([1, 2]), {"load": np.array([0.1, np.nan])})
    back = codec.decode(codec.encode(Saved(np.float64(0.3), np.eye(2), tail)), Saved)
    assert back.level == 0.3
    np.testing.assert_array_equal(back.matrix, np.eye(2))
    np.testing.assert_array_equal(back.tail.values["load"], [0.1, np.nan])
    assert back.matrix.flags.writeable
