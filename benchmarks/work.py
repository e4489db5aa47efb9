"""The lists of cases and samples, the weekly review and the track record, at 10,000 units and 50,000 cases."""

import time
from collections.abc import Sequence
from datetime import timedelta
from functools import partial
from random import Random

import psutil
from django.db import connection

from benchmarks.common import cpu_seconds, empty_database, median_ms

UNITS, CASES, OPEN, SAMPLES_EACH, TROUBLED = 10_000, 50_000, 5_000, 10, 1_000
REPEATS = 9
LISTS = [
    *(f"/work/{page}" for page in ("", "?q=arcing+7", "?show=closed", "?show=closed&q=arcing+7", "?region=R1")),
    *(f"/work/{page}" for page in ("sampling/", "sampling/sheet/", "review/", "record/", "record/?region=R1")),
    *(f"/api/v1/{path}" for path in ("cases/", "cases/?overdue=true", "sampling/?overdue=true", "track-record/")),
]


def store() -> None:
    from django.utils import timezone

    from fleet.alerts.models import Alert
    from fleet.assets.models import Substation, Transformer
    from fleet.findings.models import Finding
    from fleet.findings.models_health import HealthScore, HealthSnapshot
    from fleet.reports.models import Report
    from fleet.work.models import Case, CaseAlert, Method, Outcome, Task

    def make(model, rows):  # type: ignore[no-untyped-def]
        return model.objects.bulk_create((model(**row) for row in rows), 5_000)

    now, today, random = timezone.now(), timezone.localdate(), Random(0)
    places = make(Substation, ({"name": f"S{n}", "region": f"R{n % 5}"} for n in range(UNITS // 5)))
    nameplates = ({"code": f"T{n}", "substation": places[n // 5], "criticality": 1 + n % 4} for n in range(UNITS))
    units = make(Transformer, (nameplate | {"kind": "oil"} for nameplate in nameplates))
    sample = {"values": {"h2": 20, "ch4": 9, "c2h6": 4, "c2h4": 3, "c2h2": 0}, "digest": 0, "first_digest": 0}
    days = [(unit, today - timedelta(365 * back + unit.id % 450)) for back in range(SAMPLES_EACH) for unit in units]
    make(Report, ({"transformer": unit, "date": day, **sample} for unit, day in days))
    make(HealthScore, ({"transformer": unit, "score": 4, "band": 2, "assessed": today} for unit in units))
    make(HealthSnapshot, ({"transformer": unit, "date": day, "score": 2 + unit.id % 2} for unit, day in days))

    def trouble(n: int) -> dict[str, object]:
        said = {"kind": "report", "type": "discharge", "severity": "warning", "action": "Take another sample."}
        ended = now if n >= TROUBLED else None
        return said | {"transformer": units[n % UNITS], "raised": now - timedelta(hours=n / 2), "cleared": ended}

    evidence = {"due": str(today), "ppm": sample["values"], "results": ["Acetylene is rising"] * 10}
    findings = make(Finding, (trouble(n) | {"started": now, "evidence": evidence} for n in range(CASES)))
    states = (
        {"finding": one, "state": "closed" if one.cleared else "acknowledged", "annunciated": one.raised, "pages": True}
        for one in findings
    )
    alerts = make(Alert, (trouble(n) | state for n, state in enumerate(states)))
    ends = ({} if n < OPEN else {"closed": now, "outcome": random.choice(Outcome.values)} for n in range(CASES))
    details = ({"transformer": units[n % UNITS], "title": f"Arcing {n}", **end} for n, end in enumerate(ends))
    cases = make(Case, (one | {"due": today + timedelta(random.randint(-30, 30))} for one in details))
    links = ({"case": case, "alert": alert, "outcome": case.outcome} for case, alert in zip(cases, alerts, strict=True))
    scored = ({"method": random.choice(Method.values), "days_ahead": random.randint(0, 90)} | link for link in links)
    make(CaseAlert, (link | {"told": today} for link in scored))
    make(Task, ({"case": case, "text": "Turns ratio", "due": case.due, "done": case.closed} for case in cases * 2))
    connection.cursor().execute("VACUUM ANALYZE")


def time_pages(paths: Sequence[str]) -> None:
    """CPU time is this process's and PostgreSQL's together, so it holds on a busy machine too."""
    from django.test import Client
    from django.test.utils import CaptureQueriesContext

    from fleet.accounts.models import User

    client = Client(headers={"Host": "localhost"})
    client.force_login(User.objects.create(username="reader"), "django.contrib.auth.backends.ModelBackend")
    server = psutil.Process(connection.connection.info.backend_pid).parent()
    for path in paths:
        with CaptureQueriesContext(connection) as queries:
            assert client.get(path).status_code == 200
        count, before = len(queries), cpu_seconds(server) + time.process_time()
        wall = median_ms(partial(client.get, path), REPEATS)
        cpu = 1000 * (time.process_time() + cpu_seconds(server) - before) / REPEATS
        print(f"{path}: {wall:.0f} ms, {cpu:.0f} ms of CPU, {count} queries", flush=True)


def main() -> None:
    with empty_database():
        store()
        time_pages(LISTS)


if __name__ == "__main__":
    main()
