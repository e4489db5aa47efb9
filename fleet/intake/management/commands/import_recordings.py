import io
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from fleet.formats.comtrade.bundle import bundles_at
from fleet.intake.management.importing import ImportCommand
from fleet.intake.models import Import
from fleet.intake.uploads import File

FILES_AT_ONCE = 50  # an import's records are all in memory


class Command(ImportCommand):
    help = "Import one transformer's fault recordings: .cfg (its .dat is found beside it), .cff, .csv or .zip."
    kind = Import.Kind.RECORDINGS
    options = ("--transformer", "--zone")

    def groups(self, paths: list[Path]) -> Iterator[list[Path]]:
        return (paths[start : start + FILES_AT_ONCE] for start in range(0, len(paths), FILES_AT_ONCE))

    def open(self, paths: list[Path], stack: ExitStack) -> list[File]:
        files = []
        for bundle in bundles_at(paths):
            files += [File(name, io.BytesIO(content)) for name, content in bundle.files]
            if not bundle.files:
                self.fail(bundle.name, bundle.defect)
        return files
