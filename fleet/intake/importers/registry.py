from fleet.intake.importers.base import Importer
from fleet.intake.importers.readings import ReadingsImporter
from fleet.intake.importers.recordings import RecordingsImporter
from fleet.intake.importers.reports import ReportsImporter
from fleet.intake.importers.transformers import TransformersImporter
from fleet.intake.models import Import

IMPORTERS: dict[str, Importer] = {
    Import.Kind.TRANSFORMERS: TransformersImporter(),
    Import.Kind.READINGS: ReadingsImporter(),
    Import.Kind.REPORTS: ReportsImporter(),
    Import.Kind.RECORDINGS: RecordingsImporter(),
}
