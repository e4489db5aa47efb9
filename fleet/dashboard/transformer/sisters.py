"""One unit's temperature rise and gases, against others of its design."""

from collections.abc import Mapping, Sequence
from statistics import median
from typing import Any

from django.db.models import F, QuerySet
from django.db.models.functions import Abs
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path
from django.views.decorators.http import require_safe

from diagnostics.gas.sample import FORMULAS, JUDGED_GASES, GasSample, amount
from diagnostics.load import LOAD_CHANNELS
from diagnostics.series import DAY
from diagnostics.thermal.sisters import PLACES, excess, rise_curves
from fleet.assets.models import Transformer
from fleet.assets.selectors import same_text, transformer_or_404
from fleet.dashboard.figures.sisters import gas_figure, rise_figure
from fleet.findings.condition import conditions_of
from fleet.reports.models import GAS_SAMPLES, Report
from fleet.telemetry.reading import latest_values, read_series

MOST_COMPARED, MOST_CURVES = 30, 8
SPAN = 7 * DAY
TEMPERATURES = [name for channels in PLACES.values() for name in channels]


@require_safe
def page(request: HttpRequest, code: str) -> HttpResponse:
    transformer = transformer_or_404(code)
    alike = _sisters_of(transformer)
    units = [transformer, *alike[:MOST_COMPARED]]
    context: dict[str, Any] = {"transformer": transformer}
    if units[1:]:
        reports, conditions = _newest_gas_reports(units), conditions_of([unit.id for unit in units])
        context |= {
            "count": alike.count(),
            "rises": _rises(units),
            "gases": _gases(
                transformer, {unit.code: _sample(reports[unit.id]) for unit in units if unit.id in reports}
            ),
            "rows": [(unit, conditions.get(unit.id), reports.get(unit.id)) for unit in units],
        }
    return render(request, "health/sisters.html", context)


def _sisters_of(unit: Transformer) -> QuerySet[Transformer]:
    """The nearest in age first."""
    alike = Transformer.objects.filter(same_text("design", unit.design), kind=unit.kind, simulated=unit.simulated)
    alike = alike.filter(retired=False).exclude(id=unit.id).exclude(design="").select_related("substation", "health")
    return alike.order_by(Abs(F("year_built") - (unit.year_built or 0)), "code")


def _rises(units: Sequence[Transformer]) -> list[dict[str, Any]]:
    """Each unit's own last week counts, so that histories imported at different times can be compared."""
    latest, ends = latest_values(unit.id for unit in units), {}
    for unit in units:
        values = latest.get(unit.id, {})
        if "ambient_temp" in values and (times := [values[name].time for name in TEMPERATURES if name in values]):
            ends[unit] = max(times)
    chosen = list(ends)[: MOST_CURVES + 1]
    spans = {unit.id: (ends[unit] - SPAN, ends[unit] + 1) for unit in chosen}
    series = read_series(spans, [*TEMPERATURES, *LOAD_CHANNELS, "ambient_temp"])
    curves = {unit.code: rise_curves(unit.as_unit(), series[unit.id]) for unit in chosen}
    code, shown = units[0].code, []
    for place, own in curves.get(code, {}).items():
        sisters = {other: found[place] for other, found in curves.items() if place in found and other != code}
        figure, above = rise_figure(code, sisters | {code: own}), excess(own, list(sisters.values()))
        shown.append({"place": place, "figure": figure, "summary": _in_words(above), "until": ends[units[0]]})
    return shown


def _in_words(above: tuple[float, int] | None) -> str:
    if not above:
        return "No sister has readings at the same loads."
    kelvin, count = round(above[0]), above[1]
    how = f"{abs(kelvin)} K {'hotter' if kelvin > 0 else 'cooler'} than" if kelvin else "as warm as"
    return f"At the same load it runs {how} {'its sister' if count == 1 else f'the median of {count} sisters'}."


def _newest_gas_reports(units: Sequence[Transformer]) -> dict[int, Report]:
    reports = Report.objects.filter(GAS_SAMPLES, transformer__in=units).distinct("transformer_id")
    newest = reports.order_by("transformer_id", "-date", F("time").desc(nulls_last=True), "-id")
    return {report.transformer_id: report for report in newest}


def _sample(report: Report) -> GasSample:
    ppm = {gas: report.values[gas] for gas in JUDGED_GASES if gas in report.values}
    return GasSample(ppm, below=frozenset(gas for gas in ppm if report.qualifiers.get(gas) == "<"))


def _gases(unit: Transformer, samples: Mapping[str, GasSample]) -> dict[str, Any] | None:
    if not (own := samples.get(unit.code)):
        return None
    rows = []
    for gas in own.ppm:
        others = [one.found(gas) for code, one in samples.items() if code != unit.code and gas in one.ppm]
        lower = sum(other < own.found(gas) for other in others)
        against = (amount(median(others)), f"{lower} of {len(others)}") if others else ("–", "–")
        rows.append((FORMULAS[gas], "None found" if gas in own.below else amount(own.ppm[gas]), *against))
    return {"figure": gas_figure(unit.code, samples), "rows": rows}


urlpatterns = [path("transformers/<str:code>/sisters/", page, name="sisters")]
