"""When a warning is to be expected: during planned work, or from a unit that is switched out."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime

from django.db.models import Q, QuerySet
from django.utils import timezone

from diagnostics.channels import describe
from diagnostics.load import NOISE
from fleet.alerts.models import Alert, Maintenance
from fleet.assets.models import Transformer
from fleet.telemetry.reading import Value, latest_values

# With the unit switched out, its instruments may be off or being worked on. Heat and gas still mean what they say.
NUISANCE_KINDS = ("sensor", "data")


def is_de_energised(latest: Mapping[str, Value]) -> bool:
    """By `energised` or, without that channel, by the voltages. Any later sign of supply or load overrules it."""
    electrical = [(describe(name).group, reading) for name, reading in latest.items() if describe(name).group in NOISE]
    if "energised" in latest:
        if latest["energised"].value:
            return False
        since = latest["energised"].time
    elif times := [reading.time for group, reading in electrical if group == "voltage"]:
        since = min(times)
    else:
        return False
    return not any(reading.time >= since and abs(reading.value) > NOISE[group] for group, reading in electrical)


def maintenance_now() -> QuerySet[Maintenance]:
    now = timezone.now()
    return Maintenance.objects.filter(starts__lte=now, ends__gt=now).order_by("ends")


def maintenance_of(transformers: Sequence[Transformer]) -> dict[int, list[Maintenance]]:
    """The windows that each unit is in now, its own and its substation's, by its id. The last to end comes last."""
    places = Q(transformer__in=transformers) | Q(substation__in={unit.substation_id for unit in transformers})
    at = defaultdict(list)
    for window in maintenance_now().filter(places):
        at[window.transformer_id, window.substation_id].append(window)
    return {
        unit.id: sorted(at[unit.id, None] + at[None, unit.substation_id], key=lambda window: window.ends)
        for unit in transformers
    }


class Expectations:
    """Says why a warning on one of these units, or on a substation's link, is expected just now."""

    def __init__(self, transformers: Sequence[Transformer]) -> None:
        self.windows = maintenance_of(transformers)
        latest = latest_values(unit.id for unit in transformers)
        self.de_energised = {unit for unit, values in latest.items() if is_de_energised(values)}

    def reason(self, alert: Alert, arose: datetime | None = None) -> str:
        """Empty if it is not. Work does not explain what `arose` before it began, however late that is learnt."""
        if alert.transformer_id:
            windows = self.windows.get(alert.transformer_id, [])
        else:
            windows = list(maintenance_now().filter(substation=alert.substation_id, transformer=None))
        if covering := [window for window in windows if not (arose and arose < window.starts)]:
            return f"Maintenance: {covering[-1].reason}"
        if alert.kind in NUISANCE_KINDS and alert.transformer_id in self.de_energised:
            return "The unit is de-energised."
        return ""
