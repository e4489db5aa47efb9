"""Upgrades a site that an earlier release has run: `python -m tests.config.upgrade REVISION`, before each release.

That release makes the demo's fleet, with its faults, which then counts as a real one. Both its data folder and its
backup must open whole. Each unit then reports again, so that its history is judged anew, and nobody may be paged.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta

from psycopg.errors import UndefinedTable

from tests.config.test_backup import LISTS, contains, everything
from tests.site import MANAGE, Mailbox, Site, eventually
from tests.specimen import send_specimen

PAGED = """SELECT code, alert.kind, what, summary FROM alerts_entry entry JOIN alerts_alert alert ON alert.id = alert_id
    JOIN assets_transformer unit ON unit.id = transformer_id WHERE annunciation AND entry.time > %s"""
OPEN = """SELECT code, alert.kind, type, alert.id FROM alerts_alert alert
    JOIN assets_transformer unit ON unit.id = transformer_id WHERE cleared IS NULL"""


@contextmanager
def release(revision):
    """Sites run that revision's code meanwhile."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["tar", "-xC", folder], input=subprocess.check_output(["git", "archive", revision]), check=True)
        ours, MANAGE[1] = MANAGE[1], f"{folder}/manage.py"
        try:
            yield
        finally:
            MANAGE[1] = ours


def run_old(site):
    """Returns its exports, and each unit's newest reading."""
    site.start()
    try:
        site.token = site.command("token", "tests", "--role", "admin").split()[-1]
        site.wait_for_analysis(1800)
        send_specimen(lambda path, body, kind: site.api(path, body, content_type=kind), "T1")
        site.wait_for_analysis()
        site.command("login", "night", "--role", "dispatcher", "--email", "night@example.org")
    finally:
        site.stop()
    with site.web_only():
        site.sql("UPDATE assets_transformer SET simulated = false; DELETE FROM demo_demo")
        site.sql("UPDATE telemetry_latest SET live_at = NULL")  # so that none falls silent while this runs
        site.sql("DELETE FROM changes_due; DELETE FROM alerts_delivery")
        with suppress(UndefinedTable):  # the demo's Modbus server goes with it
            site.sql("DELETE FROM sources_point; UPDATE sources_source SET enabled = false")
        site.command("backup", site.folder / "old.backup")
        start = (datetime.now(UTC) - timedelta(hours=1)).strftime("%Y-%m-%dT%H:%M:%SZ")
        codes = [unit["code"] for unit in site.api("transformers/")["results"]]
        recent = {code: site.api(f"transformers/{code}/readings/?start={start}")["results"] for code in codes}
        return everything(site, "T1", LISTS), {code: rows[-1] for code, rows in recent.items() if rows}


def check(route, site, then, newest, mailbox):
    with site.web_only():
        now, before = everything(site, "T1"), set(site.sql(OPEN))
    changed = [path for path in then if not contains(now[path], then[path])]
    upgraded, mailed = datetime.now(UTC), len(mailbox.messages)
    site.start()
    try:
        later = {code: datetime.fromisoformat(row["time"]) + timedelta(seconds=1) for code, row in newest.items()}
        site.api(
            "readings/", [{**newest[code], "transformer": code, "time": later[code].isoformat()} for code in later]
        )
        site.wait_for_analysis(1800)
        eventually(lambda: not site.sql("SELECT 1 FROM alerts_delivery WHERE due <= now()"))
        paged, mailed = site.sql(PAGED, upgraded), len(mailbox.messages) - mailed
        after = set(site.sql(OPEN))
    finally:
        site.stop()
    print(f"{route}: {len(newest)} units reporting, {len(then['findings/?limit=2000']['results'])} findings")
    print(f"  open alerts: {len(before)}; since closed: {before - after or None}; opened: {after - before or None}")
    print(f"  exports changed: {changed}; emails: {mailed}; paged: {len(paged)}", *paged, sep="\n    ", flush=True)
    return not (changed or paged or mailed)


def main(revision):
    mailbox = Mailbox()
    mailbox.start()
    email = {"EMAIL_URL": f"smtp://127.0.0.1:{mailbox.port}"}
    site, restored = Site("--demo", **email), Site(**email)
    try:
        with release(revision):
            then, newest = run_old(site)
        site.arguments, restored.token = (), site.token
        restored.command("restore", site.folder / "old.backup")
        routes = {"Data folder": site, "Backup": restored}
        sys.exit(sum(not check(route, each, then, newest, mailbox) for route, each in routes.items()))
    finally:
        mailbox.stop()
        for each in (site, restored):
            shutil.rmtree(each.folder)


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "fleet.config.settings"
    main(sys.argv[1])
