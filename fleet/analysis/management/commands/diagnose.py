import sys
from argparse import ArgumentParser
from importlib import import_module
from typing import Any

from django.core.management import BaseCommand, CommandError

from fleet.formats.records import FormatError

SUBJECTS = {
    "series": "temperatures, loads and gas-monitor readings",
    "reports": "test and laboratory reports",
    "waveform": "fault recordings",
}


class Command(BaseCommand):
    help = "Diagnose files, with no server and no database."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        subjects = parser.add_subparsers(dest="subject", required=True)
        for name, description in SUBJECTS.items():
            subparser = subjects.add_parser(name, help=description)
            if name in sys.argv:  # each subject loads its own libraries, which the others should not wait for
                import_module(f"fleet.analysis.offline.{name}").add_arguments(subparser)

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            sys.exit(import_module(f"fleet.analysis.offline.{options['subject']}").run(options))
        except (FormatError, OSError) as error:
            raise CommandError(error) from None
