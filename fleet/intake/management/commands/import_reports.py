from fleet.intake.management.importing import ImportCommand
from fleet.intake.models import Import


class Command(ImportCommand):
    help = "Import laboratory and electrical test reports, one a row, from CSV, TSV, XLSX, XLS or ODS files."
    kind = Import.Kind.REPORTS
    options = ("--transformer", "--map", "--date-order", "--decimal", "--sheet")
