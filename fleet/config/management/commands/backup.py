from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError

from fleet.assets.models import Transformer
from fleet.changes.models import Heartbeat
from fleet.config.backups import backup


class Command(BaseCommand):
    help = "Write everything that is stored to one file. The site may keep running."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, file: Path, **options: Any) -> str:
        # Without the site's settings, an empty embedded database has just been made, and would replace a good backup.
        if not (Transformer.objects.exists() or Heartbeat.objects.exists()):
            raise CommandError(
                "Nothing was written, as no site has run on this database. "
                "Set DATABASE_URL or COILWATCH_DATA_DIR as the site has it."
            )
        try:
            backup(file)
        except OSError as error:
            raise CommandError(f"Cannot write {file}: {error.strerror}.") from None
        return f"Wrote {file}, {file.stat().st_size / 2**20:.1f} MiB."
