from fleet.intake.management.importing import ImportCommand
from fleet.intake.models import Import


class Command(ImportCommand):
    help = "Add or update transformers from an asset list."
    kind = Import.Kind.TRANSFORMERS
    options = ("--map", "--decimal", "--sheet")
