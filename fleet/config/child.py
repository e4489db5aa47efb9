import argparse
import os
import signal
import sys
import threading
from typing import Any

from django.core.management import BaseCommand


class ChildCommand(BaseCommand):
    """A long-running process that `up` may have started. If so, it does not outlive `up`."""

    requires_system_checks: list[str] = []

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--supervised", action="store_true", help=argparse.SUPPRESS)

    def execute(self, *args: Any, **options: Any) -> Any:
        if options["supervised"]:
            threading.Thread(target=_stop_with_parent, daemon=True).start()
        return super().execute(*args, **options)


def _stop_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)
