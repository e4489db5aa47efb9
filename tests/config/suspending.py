from contextlib import contextmanager, suppress

import psutil


@contextmanager
def suspended(process):
    """With its children. It may have been killed by the time that it is to go on."""
    family = [process]
    process.suspend()
    try:
        family += process.children()
        for child in family[1:]:
            with suppress(psutil.NoSuchProcess):
                child.suspend()
        yield
    finally:
        for member in reversed(family):
            with suppress(psutil.NoSuchProcess):
                member.resume()
