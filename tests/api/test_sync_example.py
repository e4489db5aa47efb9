import json
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from tests.site import eventually

SCRIPT = Path(__file__).parents[2] / "docs" / "examples" / "sync_changes.py"


def test_the_documented_client_follows_a_transformer(site, tmp_path):
    def copied_name():
        environment = {"COILWATCH_URL": site.url, "COILWATCH_TOKEN": site.token}
        subprocess.run([sys.executable, SCRIPT, tmp_path / "copy"], env=environment, check=True)
        with closing(sqlite3.connect(tmp_path / "copy")) as copy:
            row = copy.execute("SELECT json FROM objects WHERE entity = 'transformer' AND id = ?", [key]).fetchone()
        return row and json.loads(row[0])["name"]

    key = site.api("transformers/", {"code": "SYNCED", "kind": "oil", "name": "Old"})["id"]
    assert eventually(copied_name) == "Old"
    site.api("transformers/SYNCED/", {"name": "New"}, method="PATCH")
    eventually(lambda: copied_name() == "New")
