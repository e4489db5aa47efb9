"""Has the temperature methods compiled, or loaded from disk, before anything waits for them."""

import logging
from functools import cache

import numpy as np
from numba.core import event

from diagnostics import pipeline
from diagnostics.series import HOUR, Series
from diagnostics.unit import Unit

logger = logging.getLogger(__name__)


class _Notice(event.Listener):
    """It hears nothing if the compiled code is on disk."""

    is_given = False

    def on_start(self, _: event.Event) -> None:
        if not self.is_given:
            self.is_given = True
            logger.info("Compiling the temperature diagnosis, once only. It takes about half a minute.")

    def on_end(self, _: event.Event) -> None:
        pass


@cache
def compile_methods() -> None:
    with event.install_listener("numba:compile", _Notice()):
        pipeline.advance(Unit("oil"), None, Series(np.array([HOUR]), {"top_oil_temp": np.array([40.0])}))
