"""Two whole sets of processes that share only a PostgreSQL server."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

from tests.alerts.feed import open_feed, receive, session_cookie
from tests.site import Site
from tests.specimen import readings


def outline(site, code):
    findings = site.api(f"findings/?transformer={code}&withdrawn=false")["results"]
    return sorted((f["kind"], f["type"], f["channel"], f["raised"], str(f["cleared"])) for f in findings)


def test_two_sets_of_processes_find_what_one_does_alert_once_and_push_to_both(site):
    site.api("transformers/", {"code": "ALONE", "kind": "oil"})
    site.api("readings/", readings("ALONE"))
    site.wait_for_analysis()
    alone = outline(site, "ALONE")

    second = Site(DATABASE_URL=site.database.url, EMAIL_URL=site.environment["EMAIL_URL"])
    second.token = site.token
    second.start()
    try:
        codes = [f"SHARED{number}" for number in range(4)]
        second.api("transformers/", [{"code": code, "kind": "oil"} for code in [*codes, "HOT"]])
        rows = [row for moment in zip(*map(readings, codes), strict=True) for row in moment]
        parts = [rows[start : start + 800] for start in range(0, len(rows), 800)]
        with ThreadPoolExecutor(2) as pool:  # both get everything, one in the opposite order of units
            list(
                pool.map(
                    lambda each, step: [each.api("readings/", part[::step]) for part in parts], (site, second), (1, -1)
                )
            )
        site.wait_for_analysis()
        assert len(alone) >= 2
        assert [outline(second, code) for code in codes] == [alone] * len(codes)
        for code in codes:
            alerts = [
                (a["kind"], a["channel"])
                for a in site.api(f"alerts/?transformer={code}")["results"]
                if a["state"] != "closed"
            ]
            assert len(alerts) == len(set(alerts)) > 0

        cookie = session_cookie(site)
        with open_feed(site, cookie) as one, open_feed(second, cookie) as other, ThreadPoolExecutor(2) as pool:
            hot = [{"transformer": "HOT", "time": datetime.now(UTC).isoformat(), "values": {"top_oil_temp": 120}}]
            list(pool.map(lambda each: each.api("readings/", hot), (site, second)))
            for feed in (one, other):
                assert any("HOT" in str(receive(feed, "alerts")) for _ in range(20))
        assert len(second.api("alerts/?transformer=HOT&kind=limit")["results"]) == 1
        assert not second.database.cluster.exists()
    finally:
        second.stop()
        shutil.rmtree(second.folder)
