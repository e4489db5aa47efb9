"""A unit against others of its design."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from diagnostics.series import DAY, HOUR
from diagnostics.simulation.thermal import simulate
from diagnostics.simulation.thermal_design import WINDINGS, random_design
from diagnostics.thermal.sisters import excess, rise_curves
from fleet.assets.models import Transformer
from tests.health.given import ARCING, CLEAN, report
from tests.specimen import END


@pytest.fixture
def sister(api):
    def add(code, extra=0, peak=0.9, ambient=10, days_ago=0, **fields):
        """Half a day at each load, with a rise of 10 + 40 × load² + `extra` K. Ambient arrives in rows of its own."""
        Transformer.objects.create(**{"code": code, "kind": "oil", "design": "TD-40", **fields})
        end, rows = timezone.now().replace(minute=10) - timedelta(days=days_ago, hours=1), []
        for hour, load in enumerate(np.arange(0.3, peak + 0.01, 0.1).repeat(12).tolist()):
            time, values = (
                end - timedelta(hours=hour),
                {"load": load, "top_oil_temp": ambient + 10 + 40 * load**2 + extra},
            )
            rows.append({"transformer": code, "time": time, "values": values})
            rows.append({"transformer": code, "time": time + timedelta(minutes=1), "values": {"ambient_temp": ambient}})
        assert api.post("/api/v1/readings/", rows, format="json").status_code < 300

    return add


def test_a_unit_is_compared_at_the_same_load_and_over_its_own_ambient(sister, signed_in_as):
    sister("T1", extra=9, peak=0.6, ambient=-5)
    sister("T2", ambient=25, design="td-40")
    sister("T3", extra=1, days_ago=100)
    sister("T4", extra=-1)
    for code, unlike in enumerate([{"design": "Other"}, {"retired": True}, {"kind": "dry"}]):
        sister(f"X{code}", extra=20, **unlike)
    report("T1", 400, **CLEAN), report("T1", 5, **ARCING), report("T2", 9, **CLEAN)
    report("T3", 9, **CLEAN), report("T3", 2, **ARCING, compartment="tap_changer")
    page = signed_in_as("viewer").get("/transformers/T1/sisters/")
    assert "At the same load it runs 9 K hotter than the median of 3 sisters." in page.text
    own = page.context["rises"][0]["figure"].data[1]
    rises = dict(zip(own.x, own.y, strict=True))
    assert [rises[load] for load in (0.3, 0.4, 0.5, 0.6)] == pytest.approx([22.6, 25.4, 29, 33.4])
    assert ("C₂H₂", "380", "0", "2 of 2") in page.context["gases"]["rows"]
    assert [unit.code for unit, *_ in page.context["rows"]] == ["T1", "T2", "T3", "T4"]


@pytest.mark.parametrize("kind", ["oil", "dry"])
def test_twins_run_alike_though_one_s_trough_is_the_other_s_peak(kind):
    """With the same hour's load, the median gap is 5 K."""
    gaps, channels = [], ("top_oil_temp", "winding_temp") if kind == "oil" else WINDINGS
    for seed in range(8_200_000, 8_200_020):
        design = replace(random_design(seed, kind), profile="daily", outages_per_year=0)
        design = replace(design, channels=(*channels, "ambient_temp", "load"))
        twins = (replace(design, seed=seed + 100 * n, peak_load=peak) for n, peak in enumerate((0.9, 0.55)))
        heavy, light = (rise_curves(design.unit, simulate(twin, END - 7 * DAY, END, HOUR // 2)) for twin in twins)
        gaps += [abs(excess(heavy[place], [light[place]])[0]) for place in heavy]
    assert np.median(gaps) < 2


def test_what_is_lacking_is_said(signed_in_as, sister):
    client = signed_in_as("viewer")
    for code, design in {"T1": "", "T2": "", "T3": "TD-40"}.items():
        Transformer.objects.create(code=code, kind="oil", design=design)
    assert "this one has none" in client.get("/transformers/T1/sisters/").text
    assert "No other unit in service" in client.get("/transformers/T3/sisters/").text
    sister("T4")
    assert "No sister has readings" in client.get("/transformers/T4/sisters/").text
    assert all(said in client.get("/transformers/T3/sisters/").text for said in ("This needs", "no gas report"))


def test_queries_do_not_grow_with_the_family(sister, signed_in_as):
    client, counts = signed_in_as("viewer"), []
    for numbers in (range(2), range(2, 6)):
        for number in numbers:
            sister(f"T{number}")
            report(f"T{number}", 5, **CLEAN)
        with CaptureQueriesContext(connection) as queries:
            client.get("/transformers/T0/sisters/")
        counts.append(len(queries))
    assert counts[1] <= counts[0]
