"""Public field data, which is kept outside the repository."""

import os
from pathlib import Path

import pytest

ROOT = Path(os.environ.get("COILWATCH_FIELD_DATA", Path(__file__).parents[2] / "shared" / "data"))


def field_file(name):
    """The path of a field data file. Skips the test when the file is absent."""
    if not (ROOT / name).exists():
        pytest.skip(f"field data not found: {name}")
    return ROOT / name
