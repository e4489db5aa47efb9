"""The health ranking, the replacement plan and the sisters' page, at 10,000 units."""

import numpy as np
from django.db import connection, transaction

from benchmarks.common import empty_database
from benchmarks.pages import store
from benchmarks.work import time_pages
from diagnostics.series import DAY, MINUTE

UNITS = 10_000
PAGES = [
    "/health/",
    "/health/?region=R1",
    "/health/plan/",
    "/health/plan/?budget=200M&years=20",
    "/transformers/S0/sisters/",
]


def fill() -> None:
    """Every unit is scored, and four in ten are due within ten years. Nine sisters have a week of minutes each."""
    from django.utils import timezone

    from fleet.assets.models import Substation, Transformer
    from fleet.findings.health import health_store
    from fleet.findings.models_health import HealthScore
    from fleet.telemetry.store import MEASURED

    random = np.random.default_rng(0)
    sites = Substation.objects.bulk_create(Substation(name=f"S{n}", region=f"R{n % 8}") for n in range(UNITS // 4))
    units = Transformer.objects.bulk_create(
        Transformer(
            code=f"T{n}",
            kind="dry",
            design="One",
            substation=sites[n // 4],
            rated_mva=10 + n % 50,
            replacement_cost=500_000 + 1000 * (n % 999) if n % 5 else None,
            customers=n,
        )
        for n in range(UNITS)
    )
    same = {"band": 3, "assessed": timezone.localdate(), "failure_probability": 0.03}
    same["forecast_failure_probability"] = 0.05
    health_store(
        scores=[
            HealthScore(transformer=unit, score=score, forecast_score=1.2 * score, risk=score, **same)
            for unit, score in zip(units, random.uniform(0.5, 7.5, UNITS).tolist(), strict=True)
        ]
    )
    store([f"S{n}" for n in range(9)], 7 * DAY, MINUTE)
    MEASURED.seal(MEASURED.unsealed(100))
    Transformer.objects.filter(code__startswith="S").update(design="One", year_built=2000)
    connection.cursor().execute("ANALYZE")


def main() -> None:
    with empty_database():
        with transaction.atomic():
            fill()
        time_pages(PAGES)


if __name__ == "__main__":
    main()
