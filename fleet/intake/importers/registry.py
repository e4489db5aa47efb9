from fleet.intake.importers.base import Importer
from fleet.intake.importers.readings import ReadingsImporter
from fleet.intake.importers.transformers import TransformersImporter
from fleet.intake.models import Import

IMPORTERS: dict[str, Importer] = {
    Import.Kind.TRANSFORMERS: TransformersImporter(),
    Import.Kind.READINGS: ReadingsImporter(),
}
