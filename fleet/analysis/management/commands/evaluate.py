from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from fleet.analysis.management.commands import train


class Command(train.Command):
    help = "Measure the shipped models beside their baselines."

    def run(self, topic: str, data: Path) -> None:
        # Evaluations that need the file readers live above them.
        for name in (f"diagnostics.training.{topic}", f"fleet.analysis.offline.{topic}_evaluation"):
            if find_spec(name):
                import_module(name).evaluate(data)
