import argparse
import os
import select
import signal
import socket
import sys
import threading
from contextlib import suppress
from typing import Any

from django.core.management import BaseCommand


class ChildCommand(BaseCommand):
    """A long-running process that `up` may have started. If so, it shows `up` that it runs, and ends with it."""

    requires_system_checks: list[str] = []

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--supervised", action="store_true", help=argparse.SUPPRESS)

    def execute(self, *args: Any, **options: Any) -> Any:
        if options["supervised"]:
            threading.Thread(target=_pulse_until_parent_ends, daemon=True).start()
        return super().execute(*args, **options)


def _pulse_until_parent_ends() -> None:
    with socket.socket(fileno=os.dup(sys.stdin.fileno())) as parent:
        while not select.select([parent], [], [], 1)[0]:
            with suppress(OSError):  # full, while the parent is suspended
                parent.send(b".", socket.MSG_DONTWAIT)
    os.kill(os.getpid(), signal.SIGTERM)
