"""Making the simulated fleet, and keeping it fed."""

from dataclasses import asdict

from django.db import transaction
from django.utils import timezone

from diagnostics.series import to_micros
from fleet.assets.models import Substation, Transformer
from fleet.assets.selectors import transformer_ids
from fleet.assets.services import transformers_create
from fleet.demo import laboratory
from fleet.demo.cases import cases_tell
from fleet.demo.feed import ACTOR, LIVE_STEP, feed
from fleet.demo.models import Demo
from fleet.demo.script import FLEET, DemoUnit
from fleet.formats.reports.read import from_json
from fleet.intake.reports import reports_accept


@transaction.atomic
def demo_prepare(starting: bool = False) -> None:
    """Make the fleet with its history if it is new, and bring its readings up to now."""
    now = to_micros(timezone.now())
    demo, is_new = Demo.objects.select_for_update().get_or_create(id=1, defaults={"began": now - now % LIVE_STEP})
    if is_new:
        taken = transformer_ids(unit.code for unit in FLEET)
        units = [unit for unit in FLEET if unit.code not in taken]  # a real unit is never fed simulated data
        transformers_create(transformers=[_transformer(unit) for unit in units], actor=ACTOR)
        sampled = [unit for unit in units if unit.design.unit.kind == "oil"]
        reports_accept(
            from_json([row for unit in sampled for row in laboratory.reports(unit, demo.began)]), actor=ACTOR
        )
    feed(demo.began, now, starting or is_new)
    cases_tell()


def _transformer(unit: DemoUnit) -> Transformer:
    stored = {field.name for field in Transformer._meta.fields}
    nameplate = {name: value for name, value in asdict(unit.design.unit).items() if name in stored}
    size = unit.design.unit.rated_mva or 0
    region = "East (simulated)" if unit.substation < "M" else "West (simulated)"
    return Transformer(
        code=unit.code,
        name=unit.name,
        substation=Substation.objects.get_or_create(
            name=unit.substation, defaults={"simulated": True, "region": region}
        )[0],
        replacement_cost=round(90_000 * size**0.7, -4) or None,
        customers=round(300 * size, -1),
        criticality=1 + sum(size > step for step in (4, 35, 100)),
        vector_group="YNd11" if size > 12 else "Dyn11",
        parallel_group=unit.parallel_group,
        design="Simulated 40 MVA" if unit.parallel_group else "",  # only the pairs are built alike
        simulated=True,
        **nameplate,
    )
