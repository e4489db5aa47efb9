"""The first-order lag that every thermal state follows, for any spacing of readings."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg.lapack import dtbtrs

from diagnostics.series import Floats


def lag(target: Floats, keep: Floats, initial: ArrayLike) -> Floats:
    """y[i] = keep[i]·y[i-1] + (1 - keep[i])·target[i], starting from y[-1] = `initial`.

    `keep` is exp(-step / time constant) for each row; 0 restarts the state at its target. `target` has one column or
    several, and no NaN. The recurrence is a bidiagonal system, which LAPACK solves in one pass.
    """
    if not len(target):
        return target.copy()
    forcing = (target.T * (1 - keep)).T
    forcing[0] += keep[0] * np.asarray(initial)
    bands = np.zeros((2, len(keep)), order="F")
    bands[1, :-1] = -keep[1:]
    solution, _ = dtbtrs(bands, forcing, uplo="L", diag="U", overwrite_b=True)
    return solution
