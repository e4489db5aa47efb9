"""Keeps a site's processes running."""

import logging
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress

from fleet.config import paths

logger = logging.getLogger(__name__)

RESTART_PAUSE = 1.0  # seconds
STOP_TIMEOUT = 8.0


class Child:
    def __init__(self, *arguments: str, environment: Mapping[str, str]) -> None:
        self.arguments = arguments
        self.environment = environment
        self._start()

    def _start(self) -> None:
        self.started = time.monotonic()
        # In a session of its own, so that Ctrl-C reaches only us and we choose the order of stopping. The pipe closes
        # if we are killed, which tells the child to stop.
        self.process = subprocess.Popen(
            [sys.executable, "-m", "fleet.config", *self.arguments, "--supervised"],
            cwd=paths.PACKAGE.parent,
            env=self.environment,
            stdin=subprocess.PIPE,
            start_new_session=True,
        )

    def revive(self) -> None:
        """Start it again if it has ended. No exit status is final: a worker exits with 0 when the database restarts."""
        if self.process.poll() is not None and time.monotonic() - self.started > RESTART_PAUSE:
            logger.warning("%s ended with status %s; restarting it", " ".join(self.arguments), self.process.returncode)
            self.process.communicate()
            self._start()


def stop(children: list[Child]) -> None:
    for child in children:
        child.process.terminate()
    deadline = time.monotonic() + STOP_TIMEOUT
    for child in children:
        with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
            child.process.wait(max(0.0, deadline - time.monotonic()))
        child.process.kill()
        child.process.communicate()
