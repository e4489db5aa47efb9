"""Every test that needs a database gets real PostgreSQL, in a folder of this run's own."""

import os
import shutil
import tempfile
from pathlib import Path

import django
import pytest
from hypothesis import settings

FOLDER = Path(tempfile.mkdtemp(prefix="coilwatch-test-"))
for name in [name for name in os.environ if name.startswith(("COILWATCH_", "EMAIL_", "DATABASE_URL"))]:
    if name not in ("COILWATCH_FIELD_DATA", "COILWATCH_TEST_KILLS"):
        del os.environ[name]
os.environ |= {"COILWATCH_DATA_DIR": str(FOLDER), "DJANGO_SETTINGS_MODULE": "fleet.config.settings"}
os.environ.setdefault("OMP_NUM_THREADS", "1")
django.setup()

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

pytest_plugins = ["tests.fixtures", "tests.site"]


@pytest.fixture(scope="session")
def django_db_modify_db_settings():
    from django.conf import settings

    from fleet.analysis.compiling import compile_methods
    from fleet.config.embedded import EmbeddedDatabase

    compile_methods()  # or the first test to analyse anything would outlast its heartbeats
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    with EmbeddedDatabase(FOLDER).joined():
        yield


def pytest_unconfigure():
    shutil.rmtree(FOLDER, ignore_errors=True)
