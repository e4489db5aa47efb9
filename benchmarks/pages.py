"""Pages, charts, the export and the size at rest, at a usual size and at ten times that."""

import time

import numpy as np

from benchmarks.common import Caller, as_gateway, django_in, median_ms, paused
from diagnostics.series import DAY, MINUTE
from tests.fielddata import ROOT
from tests.site import Site

TEMPERATURES = ["winding_temp_a", "winding_temp_b", "winding_temp_c", "ambient_temp"]
CHANNELS = [*TEMPERATURES, "load"]


def store(codes: list[str], span: int, step: int) -> int:
    """Measured values, and expected ones as the analysis would leave them. Returns how many were measured."""
    from django.db import transaction

    from fleet.assets.models import Sensor, Transformer
    from fleet.telemetry import points
    from fleet.telemetry.channels import channel_ids
    from fleet.telemetry.store import ESTIMATED
    from fleet.telemetry.writing import write

    now, random = time.time_ns() // 1000, np.random.default_rng(0)
    times = np.arange(now - span, now, step)
    expected = [f"{name}:expected" for name in TEMPERATURES[:3]]
    ids = channel_ids([*CHANNELS, *expected])
    units = Transformer.objects.bulk_create(Transformer(code=code, kind="dry") for code in codes)
    Sensor.objects.bulk_create(Sensor(transformer=unit, channel=name) for unit in units for name in CHANNELS)
    for name in ids:
        values = (60 + 20 * np.sin(times * 2 * np.pi / DAY) + random.normal(0, 0.3, (len(units), len(times)))).round(1)
        made = points.make(
            np.repeat([u.id for u in units], len(times)), ids[name], np.tile(times, len(units)), values.ravel(), 0
        )
        with transaction.atomic():
            (ESTIMATED.append if name in expected else write)(made)
    return len(times) * len(CHANNELS)


def as_person(site: Site) -> Caller:
    from django.test import Client

    from fleet.accounts.models import User

    client = Client()
    client.force_login(User.objects.get(), "django.contrib.auth.backends.ModelBackend")
    return Caller(site.port, Cookie=f"sessionid={client.cookies['sessionid'].value}")


def bytes_at_rest(site: Site) -> None:
    site.api("transformers/", [{"code": code, "kind": "dry"} for code in ("T01", "T06")])
    for code in ("T01", "T06"):
        site.command("import_readings", ROOT / "edp" / f"{code}.csv", "--transformer", code)
    site.wait_for_analysis()
    [(values,)] = site.sql("SELECT sum(count) FROM telemetry_measuredday")
    for name, tables in {
        "measured values": "telemetry_measured%",
        "with estimates and the rest": "telemetry_%",
    }.items():
        size = "SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables WHERE relname LIKE %s"
        print(f"At rest on EDP's two units, {name}: {site.sql(size, tables)[0][0] / values:.2f} bytes a value")


def main() -> None:
    with Site() as site, django_in(site.database):
        if (ROOT / "edp").exists():
            bytes_at_rest(site)
        person, web = as_person(site), site.child("web")
        with paused(site, "analysis"):
            for days in (36, 365):
                values = store([f"Y{days}"], days * DAY, MINUTE)
                chart = median_ms(lambda days=days: person(f"/transformers/Y{days}/traces/?span=All"))
                print(f"Chart of {days} days of minutes, {len(CHANNELS)} channels and 3 expected: {chart:.0f} ms")
                export = median_ms(
                    lambda days=days: as_gateway(site)(f"/api/v1/transformers/Y{days}/readings/?format=csv"), 3
                )
                memory = web.memory_info().rss / 1e6
                print(f"CSV export of {values:,} values: {1000 * values / export:,.0f} a second, in {memory:.0f} MB")
            for first, count in ((0, 1_000), (1_000, 10_000)):
                for start in range(first, count, 1_000):
                    store([f"A{number}" for number in range(start, start + 1_000)], DAY, 10 * MINUTE)
                hot = {"time": time.strftime("%FT%TZ", time.gmtime()), "values": {"winding_temp_a": 140}}
                site.api("readings/", [{"transformer": f"A{number}", **hot} for number in range(first, count, 20)])
                site.sql("ANALYZE")
                print(f"Fleet page with {count:,} units, 5 % in alert: {median_ms(lambda: person('/')):.0f} ms")
            print(f"Transformer page: {median_ms(lambda: person('/transformers/A0/')):.0f} ms")


if __name__ == "__main__":
    main()
