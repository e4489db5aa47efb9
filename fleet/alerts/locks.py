"""Advisory locks that keep a periodic job to one worker at a time."""

from fleet.changes.sql import fetch

# Classes of advisory lock. Analysis has class 1.
CLASSES = {"silence": 2, "mail": 3, "clocks": 4, "own_sensors": 5, "refused_files": 16}


def try_lock(job: str, key: int = 0) -> bool:
    """Whether this worker now has the job to itself. The lock goes with the transaction, or with a killed process."""
    return fetch("SELECT pg_try_advisory_xact_lock(%s::int, %s::int)", CLASSES[job], key)[0][0]
