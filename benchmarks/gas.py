"""CPU time of the gas and health methods, and the time to store and show 10,000 health scores."""

import time
from collections.abc import Callable
from datetime import timedelta
from uuid import uuid4

import numpy as np

from benchmarks.common import empty_database
from diagnostics import codec
from diagnostics.gas.laboratory import assess
from diagnostics.gas.monitor import MonitorState, advance
from diagnostics.gas.sample import GasSample
from diagnostics.series import DAY, HOUR, YEAR
from diagnostics.simulation.gassing import GassingFault, simulate_gases
from diagnostics.unit import Unit

UNIT = Unit("oil", year_built=1995)
START = 50 * YEAR
FLEET = 10_000


def show(label: str, work: Callable[[], object], repeats: int = 1) -> None:
    cpu, wall = time.process_time(), time.perf_counter()
    for _ in range(repeats):
        work()
    cpu, wall = (1000 * spent / repeats for spent in (time.process_time() - cpu, time.perf_counter() - wall))
    print(f"{label:<52}{cpu:>10.2f} ms CPU{wall:>10.2f} ms elapsed")


def methods() -> None:
    bottles = simulate_gases(START + 120 * DAY * np.arange(6), 1, [GassingFault("T3", START, 1)])
    samples = [
        GasSample({gas: float(ppm[row]) for gas, ppm in bottles.values.items()}, int(bottles.times[row]))
        for row in range(len(bottles))
    ]
    assess(UNIT, samples)
    show("Assess a faulty unit's sixth laboratory sample", lambda: assess(UNIT, samples), 1000)
    for years in (1, 10):
        series = simulate_gases(np.arange(START, START + years * YEAR, HOUR), 1)
        show(f"Follow {years} years of hourly monitor readings", lambda series=series: advance(UNIT, None, series))
    saved = codec.encode(advance(UNIT, None, series[:2000])[0])
    live = series[2000:2001]
    show(
        "Load a monitor's state, take one reading, save it",
        lambda: codec.encode(advance(UNIT, codec.decode(saved, MonitorState), live)[0]),
        1000,
    )


def fleet() -> None:
    from django.test import Client
    from django.utils import timezone

    from fleet.accounts.models import User
    from fleet.analysis.driver import drain
    from fleet.assets.models import Transformer
    from fleet.changes.due import mark_due
    from fleet.changes.sql import fetch
    from fleet.findings.models_health import HealthScore
    from fleet.reports.models import Report

    rng = np.random.default_rng(0)
    typical = {"h2": 20, "ch4": 12, "c2h6": 10, "c2h4": 6, "c2h2": 0.3, "water": 14, "breakdown_voltage": 60}
    units = Transformer.objects.bulk_create(
        Transformer(code=f"T{n}", kind="oil", year_built=1965 + n % 55, criticality=1 + n % 4) for n in range(FLEET)
    )
    Report.objects.bulk_create(
        Report(
            transformer=unit,
            date=timezone.localdate() - timedelta(days=days),
            values={name: round(level * rng.lognormal(0, 0.5), 1) for name, level in typical.items()},
            digest=uuid4(),
            first_digest=uuid4(),
        )
        for unit in units
        for days in (750, 390, 30)
    )
    fetch("ANALYZE")
    mark_due("ranking", [unit.id for unit in units])
    drain()  # as for any new report; scoring reads what it leaves
    mark_due("health", [unit.id for unit in units])
    show(f"Score {FLEET:,} units with three reports each", drain)
    assert HealthScore.objects.exclude(score=None).count() == FLEET
    fetch("ANALYZE")
    client = Client(SERVER_NAME="localhost")
    client.force_login(User.objects.create(username="viewer", role="viewer"))
    assert client.get("/health/").status_code == 200
    show("Their health ranking page", lambda: client.get("/health/"), 5)


def main() -> None:
    methods()
    with empty_database():
        fleet()


if __name__ == "__main__":
    main()
