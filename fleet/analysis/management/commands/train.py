from argparse import ArgumentParser
from importlib import import_module
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

TOPICS = ["sensors", "thermal", "gas", "bayes", "waveform", "differential"]


class Command(BaseCommand):
    help = "Rebuild the shipped models."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("topics", nargs="*", metavar="topic", help=f"any of {', '.join(TOPICS)}; all by default")
        parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="the folder of field data")

    def handle(self, *args: Any, topics: list[str], data: Path, **options: Any) -> None:
        if unknown := set(topics) - set(TOPICS):
            raise CommandError(f"Unknown topic {', '.join(unknown)}. Choose from {', '.join(TOPICS)}.")
        for topic in topics or TOPICS:
            self.stdout.write(self.style.MIGRATE_HEADING(f"\n{topic}"))
            try:
                self.run(topic, data)
            except FileNotFoundError as error:
                raise CommandError(f"{error}. Name the folder of field data with --data.") from None

    def run(self, topic: str, data: Path) -> None:
        import_module(f"diagnostics.training.{topic}").train(data)
