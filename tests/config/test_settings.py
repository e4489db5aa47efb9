import subprocess

from django.core.management import call_command

from tests.site import MANAGE


def test_the_migrations_match_the_models(db):
    call_command("makemigrations", "--check", "--dry-run")


def test_an_https_address_passes_the_deployment_checks(site):
    environment = site.environment | {"COILWATCH_URL": "https://coilwatch.example.com"}
    subprocess.run([*MANAGE, "check", "--deploy", "--fail-level", "WARNING"], env=environment, check=True)
