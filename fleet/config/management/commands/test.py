import os
import sys

from django.core.management import BaseCommand

from fleet.config import paths


class Command(BaseCommand):
    help = "Run the tests. Arguments go to pytest."

    def run_from_argv(self, argv: list[str]) -> None:
        if not paths.IN_CHECKOUT:
            sys.exit("The tests come only with a checkout.")
        os.chdir(paths.ROOT)
        del os.environ["DJANGO_SETTINGS_MODULE"]  # the tests set Django up themselves, away from the user's data
        os.execv(sys.executable, [sys.executable, "-m", "pytest", *argv[2:]])
