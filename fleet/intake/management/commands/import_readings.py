from fleet.intake.management.importing import ImportCommand
from fleet.intake.models import Import


class Command(ImportCommand):
    help = "Import sensor readings from CSV, TSV, XLSX, XLS or ODS files, wide or long."
    kind = Import.Kind.READINGS
