"""Backups, and the stored format of each release."""

import gzip
import json
import os
import shutil
import stat
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.site import MANAGE, Site, free_port
from tests.specimen import HOSTILE, send_to_site

RELEASES = Path(__file__).parent / "releases"
LISTS = ["transformers", "findings", "alerts", "reports", "events", "recordings", "rankings", "health", "conflicts"]


def everything(site, code, lists=(*LISTS, "cases", "sources")):
    exports = [f"{name}/?limit=2000" for name in lists]
    exports += [
        f"transformers/{code}/{part}"
        for part in ("readings/?format=csv", "readings/?format=csv&values=best", "sensors/")
    ]
    found = {path: site.api(path) for path in exports}
    return json.loads(json.dumps(found).replace(site.url, ""))


def refusal(site, *arguments):
    done = subprocess.run([*MANAGE, *map(str, arguments)], env=site.environment, capture_output=True, text=True)
    assert done.returncode == 1
    return done.stderr


@pytest.fixture
def restored():
    """A site that has never run."""
    site = Site()
    yield site
    if hasattr(site, "process"):
        site.stop()
    shutil.rmtree(site.folder)


def test_a_restored_backup_exports_exactly_what_the_original_did(site, restored, tmp_path):
    send_to_site(site, "SAVED")
    case = site.api(f"cases/{site.api('cases/?transformer=SAVED')['results'][0]['id']}/")
    for _ in range(5):  # another test's unit may fall silent meanwhile
        before = everything(site, "SAVED")
        site.command("backup", backup := tmp_path / "site.backup")
        if everything(site, "SAVED") == before:
            break
    cursor = site.api("changes/?limit=1")["cursor"]
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert "Stop it first" in refusal(site, "restore", backup, "--replace")

    restored.command("restore", backup)
    assert "--replace" in refusal(restored, "restore", backup)
    (cut := tmp_path / "cut.backup").write_bytes(backup.read_bytes()[:-20_000])
    assert "Nothing was changed" in refusal(restored, "restore", cut, "--replace")

    restored.token = site.token
    with restored.web_only():
        assert everything(restored, "SAVED") == before
        assert restored.api(f"cases/{case['id']}/") == case
        assert restored.api(f"attachments/{case['attachments'][0]['id']}/") == HOSTILE
        restored.api("transformers/", {"code": "AFTER", "kind": "oil"})
        page = restored.api(f"changes/?limit=2000&cursor={cursor}")
        while page["next"]:
            page = restored.api(f"changes/?limit=2000&cursor={page['cursor']}")
        assert page["results"][-1]["object"]["code"] == "AFTER"


def test_a_backup_without_the_sites_settings_does_not_replace_a_good_one(restored, tmp_path):
    (backup := tmp_path / "site.backup").write_bytes(b"last night's")
    assert "DATABASE_URL" in refusal(restored, "backup", backup)
    assert backup.read_bytes() == b"last night's"


def contains(now, then):
    """A later release may add fields, but may not lose or change any."""
    if isinstance(then, dict):
        return all(name in now and contains(now[name], value) for name, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(contains, now, then))
    return now == then


@pytest.mark.parametrize("backup", sorted(RELEASES.glob("*.backup")), ids=lambda path: path.stem)
def test_what_each_release_stored_opens_whole(restored, backup):
    restored.command("restore", backup)
    restored.token = restored.command("token", "tests", "--role", "viewer").split()[-1]
    then = json.loads(gzip.decompress(backup.with_suffix(".json.gz").read_bytes()))
    with restored.web_only():
        now = everything(restored, "T1")
    assert [path for path in then if not contains(now[path], then[path])] == []


def test_judging_an_earlier_releases_data_again_pages_nobody(restored):
    restored.command("restore", RELEASES / "0.2.0.backup")
    restored.token = restored.command("token", "tests", "--role", "viewer").split()[-1]
    upgraded = datetime.now(UTC)
    restored.start()
    restored.wait_for_analysis()
    assert restored.sql("SELECT what FROM alerts_entry WHERE annunciation AND time > %s", upgraded) == []
    assert restored.api("transformers/T1/condition/")["level"] == "critical"
    assert restored.api("transformers/T1/health/")["band"] == 5


if __name__ == "__main__":  # run once for each release: python -m tests.config.test_backup VERSION
    os.environ["DJANGO_SETTINGS_MODULE"] = "fleet.config.settings"
    with Site() as made:
        send_to_site(made, "T1")
        made.api(
            "readings/",
            [{"transformer": "T1", "time": "2026-10-01T00:00Z", "values": {"load": v}} for v in (1 / 3, 0.5)],
        )
        point = {"transformer": "T1", "channel": "h2", "register": 34, "format": "float32"}
        source = {"name": "Monitor", "kind": "modbus", "address": f"127.0.0.1:{free_port()}", "points": [point]}
        made.api("sources/", source | {"enabled": False})
        made.wait_for_analysis()
        (RELEASES / f"{sys.argv[1]}.json.gz").write_bytes(gzip.compress(json.dumps(everything(made, "T1")).encode()))
        made.sql("UPDATE accounts_user SET password = '!'; DELETE FROM accounts_secret; DELETE FROM accounts_token")
        made.command("backup", RELEASES / f"{sys.argv[1]}.backup")
