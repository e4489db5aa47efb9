"""Keeps a site's processes running."""

import logging
import socket
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from fleet.config import paths

logger = logging.getLogger(__name__)

RESTART_PAUSE = 1.0  # seconds
STOP_TIMEOUT = 8.0
# Checks in a row without a pulse, after which a child counts as hung. They come each second, and are counted rather
# than timed so that a machine waking from sleep loses no child. One long call into a library can also stop the pulse.
HUNG_IF_IDLE, HUNG_IF_COMPUTING = 10, 600


class Child:
    def __init__(self, *arguments: str, environment: Mapping[str, str]) -> None:
        self.arguments = arguments
        self.environment = environment
        self._start()

    def _start(self) -> None:
        self.started = time.monotonic()
        self._silent = self._idle = self._ticks = 0
        # In a session of its own, so that Ctrl-C reaches only us and we choose the order of stopping. The socket closes
        # if we are killed, which tells the child to stop.
        self.pulse, theirs = socket.socketpair()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "fleet.config", *self.arguments, "--supervised"],
                cwd=paths.PACKAGE.parent,
                env=self.environment,
                stdin=theirs.fileno(),
                start_new_session=True,
            )

    def revive(self) -> None:
        """Restart it if it has ended or hung. No exit is final: a worker exits with 0 when the database restarts."""
        name = " ".join(self.arguments)
        if self.process.poll() is None and self._is_hung():
            logger.warning("%s has hung; killing it", name)
            self.process.kill()
        if self.process.poll() is not None and time.monotonic() - self.started > RESTART_PAUSE:
            logger.warning("%s ended with status %s; restarting it", name, self.process.returncode)
            self.pulse.close()
            self._start()

    def _is_hung(self) -> bool:
        with suppress(OSError):
            if self.pulse.recv(4096, socket.MSG_DONTWAIT):
                self._silent = self._idle = 0
                return False
        before, self._ticks = self._ticks, _cpu_ticks(self.process.pid)
        self._silent += 1
        self._idle = self._idle + 1 if self._ticks == before else 0
        return self._idle >= HUNG_IF_IDLE or self._silent >= HUNG_IF_COMPUTING


def _cpu_ticks(pid: int) -> int:
    """In user and in kernel mode, as proc(5) lists them. 0 where there is no /proc."""
    with suppress(OSError):
        return sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]))
    return 0


def stop(children: list[Child]) -> None:
    for child in children:
        child.process.terminate()
    deadline = time.monotonic() + STOP_TIMEOUT
    for child in children:
        with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
            child.process.wait(max(0.0, deadline - time.monotonic()))
        child.process.kill()
        child.process.wait()
        child.pulse.close()
