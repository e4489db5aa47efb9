from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db import connection

from fleet.changes.feed import begin_era
from fleet.changes.sql import fetch
from fleet.config.backups import restore
from fleet.config.cli import migrate


class Command(BaseCommand):
    help = "Load a backup, from this release or an earlier one. Stop the site first."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--replace", action="store_true", help="discard what the database holds now")

    def handle(self, *args: Any, file: Path, replace: bool, **options: Any) -> str:
        if _site_is_running():
            raise CommandError("Coilwatch is using this database. Stop it first.")
        if connection.introspection.table_names() and not replace:
            raise CommandError("The database is not empty. Add --replace to discard what it holds.")
        restore(file)
        migrate()
        begin_era()
        return f"Restored {file}."


def _site_is_running() -> bool:
    """Every worker keeps a connection that listens for jobs."""
    listening = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND query ILIKE 'LISTEN%%'"
    return bool(fetch(listening))
