"""The features that have no benchmark of their own, through each interface, at a usual size and at ten times that.

Requests go through Django's test client to real PostgreSQL, and workers' jobs are called directly. CPU time is that of
this process, its commands and the database. Nothing is timed before it has been run once on a few units.
"""

import argparse
import os
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil

from benchmarks.common import cpu_seconds, empty_database
from diagnostics.series import to_micros
from tests.site import MANAGE, Mailbox, eventually

SCALES = (0.1, 1, 10)  # the first warms up
GASES = {"h2": 20, "ch4": 12, "c2h6": 10, "c2h4": 6, "c2h2": 0.3, "co": 250, "co2": 2200, "o2": 9000, "n2": 60_000}
TESTS = {"water": 14, "oil_temp": 50, "polymerisation": 700, "dbds": 3, "excitation_current_a": 12}
FLUIDS = ("mineral", "mineral", "natural_ester", "synthetic_ester", "silicone")
DISPATCHERS = 5


class Bench:
    def __init__(self, folder: Path, postmaster: psutil.Process, mailbox: Mailbox) -> None:
        from django.test import Client

        from fleet.accounts.models import User

        self.folder, self.postmaster, self.mailbox = folder, postmaster, mailbox
        self.client = Client(headers={"Host": "localhost"})
        admin = User.objects.create(username="admin", role="admin")
        self.client.force_login(admin, "django.contrib.auth.backends.ModelBackend")
        self.scale, self.units = 1.0, 0
        self.results: dict[str, list[str]] = defaultdict(list)

    def sized(self, usual: int) -> int:
        return max(1, round(usual * self.scale))

    def time(self, label: str, action: Callable[[], Any], repeats: int = 1) -> Any:
        def spent() -> np.ndarray:
            return np.array([time.perf_counter(), sum(os.times()[:4]) + cpu_seconds(self.postmaster)])

        before = spent()
        for _ in range(repeats):
            result = action()
        wall, cpu = 1000 * (spent() - before) / repeats
        self.results[label].append(f"{wall:12,.0f}{cpu:9,.0f}")
        return result

    def fleet(self, count: int, **nameplate: object) -> list[str]:
        codes = [f"U{number}" for number in range(self.units, self.units + count)]
        self.units += count
        units = [{"code": code, "kind": "oil", "fluid": FLUIDS[n % len(FLUIDS)]} for n, code in enumerate(codes)]
        self.send("transformers/", [unit | nameplate for unit in units])
        return codes

    def get(self, path: str) -> Any:
        return _checked(self.client.get(path))

    def send(self, path: str, body: object, content_type: str = "application/json") -> Any:
        return _checked(self.client.post(f"/api/v1/{path}", body, content_type)).json()

    def submit(self, path: str, **form: object) -> Any:
        return _checked(self.client.post(path, form))

    def saved(self, text: str) -> Path:
        (path := self.folder / "file.csv").write_text(text)
        return path

    def command(self, *arguments: object, **environment: str) -> None:
        done = subprocess.run([*MANAGE, *map(str, arguments)], capture_output=True, env=os.environ | environment)
        assert done.returncode == 0, done.stderr

    def upload(self, text: str) -> None:
        """With its preview, and the worker's import."""
        from fleet.intake.imports import imports_drain
        from fleet.intake.models import Import

        with self.saved(text).open("rb") as file:
            self.get(page := self.submit("/imports/", files=[file]).url)
        self.submit(page, kind=Import.objects.latest("id").kind, start="")
        imports_drain()
        assert Import.objects.latest("id").state == "done"

    def each_way_in(self, label: str, kind: str, file: Callable[[], str]) -> None:
        """Each file is for units of its own."""
        text = file()
        assert not self.time(f"{label}: REST", lambda: self.send(f"{kind}/", text, "text/csv"))["refused"]
        text = file()
        self.time(f"{label}: Import page", lambda: self.upload(text))
        path = self.saved(file())
        self.time(f"{label}: import_{kind}", lambda: self.command(f"import_{kind}", path))


def _checked(reply: Any) -> Any:
    assert reply.status_code < 400, reply.content[:500]
    return reply


def analyse() -> None:
    from fleet.analysis.driver import drain
    from fleet.analysis.models import Failure

    drain()
    assert not Failure.objects.exists()


def settle() -> None:
    """Forgets the work that is due, and gives the planner the statistics that autovacuum would."""
    from fleet.changes.sql import fetch

    fetch("DELETE FROM changes_due")
    fetch("ANALYZE")


def samples(codes: list[str], count: int) -> str:
    """Over ten years. Every third is the tap changer's, and every tenth unit ends with a hot spot."""
    random, rows = np.random.default_rng(0), []
    for number, code in enumerate(codes):
        for back in range(count):
            main = back % 3 != 2
            usual = GASES | TESTS if main else GASES
            values = {name: round(level * random.lognormal(0, 0.05), 1) for name, level in usual.items()}
            values |= {"ch4": 150, "c2h6": 60, "c2h4": 240} if number % 10 == back == 0 else {}
            day = datetime.now(UTC).date() - timedelta(1 + 3650 * back // count)
            rows.append({"transformer": code, "date": day, "compartment": "" if main else "tap_changer", **values})
    return pd.DataFrame(rows).to_csv(index=False)


def reports(bench: Bench) -> None:
    label = "Ten samples each of 50 units"
    bench.each_way_in(label, "reports", lambda: samples(bench.fleet(bench.sized(50)), 10))
    bench.time(f"{label}: diagnose reports", lambda: bench.command("diagnose", "reports", bench.folder / "file.csv"))
    settle()
    bench.send("reports/", samples(bench.fleet(bench.sized(50)), 10), "text/csv")
    bench.time(f"{label}: analysis", analyse)

    label, [code] = "A unit with 20 samples", bench.fleet(1)
    bench.send("reports/", samples([code], bench.sized(20)), "text/csv")
    bench.time(f"{label}: analysis", analyse)
    for name, path in {
        "its page": f"/transformers/{code}/",
        "its gases": f"/transformers/{code}/gases/",
        "its condition by REST": f"/api/v1/transformers/{code}/condition/",
    }.items():
        bench.time(f"{label}: {name}", lambda path=path: bench.get(path), 5)
    concern = bench.get(f"/api/v1/transformers/{code}/condition/").json()["concerns"][0]
    explanation = f"findings/{concern['finding']}/explanation/"
    bench.time(f"{label}: explain a finding", lambda: (bench.send(explanation, {"reason": "Welding"}), analyse()))


def series(bench: Bench) -> None:
    def columns() -> str:
        codes, hours = bench.fleet(bench.sized(10)), pd.date_range("2024-01-01", periods=8760, freq="h")
        oil = np.random.default_rng(0).normal(130, 3, len(hours)).round(1)
        lines = [
            "Timestamp" + "".join(f",{code}.TopOil,{code}.TopOil Quality" for code in codes),
            "Description" + ",Top oil,Quality" * len(codes),
            "Units" + ",DEG F," * len(codes),
            *(f"{hour}" + f",{value},Good" * len(codes) for hour, value in zip(hours, oil, strict=True)),
        ]
        return "\n".join([*lines, ""])

    bench.each_way_in("A year of hours, 10 units in columns with quality", "readings", columns)
    settle()

    label, [code] = "A moisture probe's year of hours", bench.fleet(1)
    hours = pd.date_range(end=datetime.now(UTC), periods=bench.sized(8760), freq="h")
    daily = np.sin(hours.hour / 4).to_numpy()
    probe = {"time": hours, "transformer": code, "water": 20 + 3 * daily, "top_oil_temp": 50 + 8 * daily}
    text = pd.DataFrame(probe).round(dict.fromkeys(("water", "top_oil_temp"), 1)).to_csv(index=False)
    bench.send("readings/", text, "text/csv")
    bench.time(f"{label}: analysis", analyse)
    bench.time(f"{label}: diagnose series", lambda: bench.command("diagnose", "series", bench.saved(text)))
    form = {"start": hours[0].to_pydatetime(), "end": datetime.now(UTC), "reason": "It was in per cent"}
    page = f"/setup/transformers/{code}/sensors/water/wrong/"

    def remove() -> None:
        counted = bench.submit(page, **form).text.partition('name="counted" value="')[2].partition('"')[0]
        assert bench.submit(page, **form, counted=counted).status_code == 302

    bench.time(f"{label}: remove it as wrong", remove)
    settle()


def live(bench: Bench) -> None:
    codes = bench.fleet(bench.sized(1_000), rated_mva=40, voltage_kv=110)

    def batch(values: Callable[[int], dict], moment: datetime | None = None) -> Callable[[], object]:
        text = (moment or datetime.now(UTC)).isoformat()
        rows = [{"transformer": code, "time": text, "values": values(n)} for n, code in enumerate(codes)]
        return lambda: bench.send("readings/", rows)

    def power(active: float) -> dict[str, float]:
        return {"active_power": active, "reactive_power": 8, "top_oil_temp": 60, "buchholz_trip": 0}

    label = "A batch of 1,000 units"
    batch(lambda n: power(20))()
    settle()
    bench.time(f"{label}: MW and MVAr", batch(lambda n: power(20), moment := datetime.now(UTC)))
    bench.time(f"{label}: a second gateway's conflicts", batch(lambda n: power(21), moment))
    bench.time(f"{label}: 5 % overloaded", batch(lambda n: power(20 if n % 20 else 70)))
    bench.time(f"{label}: 1 % trip", batch(lambda n: power(20) | {"buchholz_trip": int(n % 100 == 0)}))
    batch(lambda n: power(20))()
    bench.time(f"{label}: a page of conditions", lambda: bench.get("/api/v1/conditions/"), 3)
    release = f"transformers/{codes[0]}/release/"
    bench.time(f"{label}: release one", lambda: bench.send(release, {"reason": "The relay was tested"}))
    ahead = datetime.now(UTC) + timedelta(days=365)
    rows = [{"transformer": code, "time": ahead.isoformat(), "values": power(20)} for code in codes]
    bench.time(f"{label}: every clock wrong", lambda: bench.client.post("/api/v1/readings/", rows, "application/json"))
    [empty] = bench.fleet(1)
    bench.time(f"{label}: remove an empty unit", lambda: bench.submit(f"/setup/transformers/{empty}/remove/"))
    settle()


def mail(bench: Bench) -> None:
    from fleet.accounts.models import User
    from fleet.alerts.delivery.outbox import mail_send
    from fleet.alerts.models import Delivery

    codes, now = bench.fleet(bench.sized(20)), datetime.now(UTC)
    names = (f"{codes[0]}-{number}" for number in range(DISPATCHERS))
    User.objects.bulk_create(User(username=name, email=f"{name}@example.org", role="dispatcher") for name in names)
    hot = {"time": now.isoformat(), "values": {"top_oil_temp": 130}}
    bench.send("readings/", [{"transformer": code, **hot} for code in codes])
    Delivery.objects.exclude(due=None).update(due=now)
    mailed = len(bench.mailbox.messages)
    bench.time(f"20 alerts to {DISPATCHERS} people: SMTP", mail_send)
    eventually(lambda: len(bench.mailbox.messages) >= mailed + DISPATCHERS, timeout=5)
    User.objects.filter(role="dispatcher").update(is_active=False)
    settle()


def upkeep(bench: Bench) -> None:
    """Of what the other parts have stored, which grows with their size."""
    from fleet.changes.feed import changes_expire
    from fleet.telemetry.retention import readings_expire

    label, now = "All of the above", datetime.now(UTC)
    bench.time(f"{label}: backup", lambda: bench.command("backup", bench.folder / "site.backup"))
    with tempfile.TemporaryDirectory() as folder:
        new = {"DATABASE_URL": "", "COILWATCH_DATA_DIR": folder}
        bench.time(f"{label}: restore", lambda: bench.command("restore", bench.folder / "site.backup", **new))
    bench.time(f"{label}: expire the change feed", lambda: changes_expire(now))
    bench.time(f"{label}: expire old readings", lambda: readings_expire(to_micros(now - timedelta(days=30))))


PARTS = {part.__name__: part for part in (reports, series, live, mail, upkeep)}


def main(only: list[str]) -> None:
    (mailbox := Mailbox()).start()
    os.environ["EMAIL_URL"] = f"smtp://127.0.0.1:{mailbox.port}"
    with empty_database() as database, tempfile.TemporaryDirectory() as folder:
        postmaster = psutil.Process(int((database.cluster / "postmaster.pid").read_text().split()[0]))
        bench = Bench(Path(folder), postmaster, mailbox)
        for bench.scale in SCALES:
            for name in only or PARTS:
                PARTS[name](bench)
    mailbox.stop()
    print(f"{'Times are ms':68}{'usual':>12}{'CPU':>9}{'ten times':>12}{'CPU':>9}")
    for label, (_, *figures) in bench.results.items():
        print(f"{label:68}{''.join(figures)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help=f"parts, of: {', '.join(PARTS)}")
    main(**vars(parser.parse_args()))
