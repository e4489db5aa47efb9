"""Changes to the asset register, each audited and announced."""

from collections.abc import Sequence

from django.core.exceptions import ValidationError
from django.db import transaction
from django.forms.models import model_to_dict

from diagnostics.channels import CHANNELS
from diagnostics.series import DAWN, DOOM
from fleet.accounts.audit import audit
from fleet.assets.models import Sensor, Substation, Transformer
from fleet.assets.selectors import same_text
from fleet.changes.due import mark_due
from fleet.changes.feed import record_changes


def substation_named(name: str) -> Substation:
    return Substation.objects.filter(same_text("name", name)).get_or_create(defaults={"name": name})[0]


@transaction.atomic
def transformers_create(*, transformers: Sequence[Transformer], actor: object) -> None:
    """Store new, validated transformers."""
    Transformer.objects.bulk_create(transformers, batch_size=1000)
    audit(actor, "added transformers", ", ".join(transformer.code for transformer in transformers))
    record_changes("transformer", [(transformer.id, transformer.id) for transformer in transformers])
    _reassess([transformer.id for transformer in transformers])


@transaction.atomic
def transformer_update(*, transformer: Transformer, actor: object) -> None:
    """Store a validated change, and have the unit analysed again if the methods would see it."""
    stored = Transformer.objects.select_for_update(no_key=True).get(id=transformer.id)
    before, after = model_to_dict(stored), model_to_dict(transformer)
    changed = {name: [before[name], value] for name, value in after.items() if value != before[name]}
    if not changed:
        return
    transformer.save()
    audit(actor, "changed transformer", transformer, **changed)
    record_changes("transformer", [(transformer.id, transformer.id)])
    if transformer.as_unit() != stored.as_unit():
        mark_due("series", {transformer.id: DAWN})
        mark_due("limits", [transformer.id])
    elif "substation" in changed:  # it has other neighbours. Unlike DAWN, this leaves its present state in use.
        mark_due("series", {transformer.id: DAWN + 1})
    if transformer.recordings.exists():  # only those judged against another nameplate are diagnosed again
        mark_due("recordings", [transformer.id])
    _reassess([transformer.id])


def _reassess(units: list[int]) -> None:
    mark_due("ranking", units)
    mark_due("health", units)


@transaction.atomic
def sensor_save(*, sensor: Sensor, actor: object) -> None:
    sensor.channel = sensor.channel.lower()
    sensor.full_clean()
    if sensor.unit not in ("", sensor.shown_unit):
        cause = (
            f"{sensor.channel} is always in {sensor.shown_unit}, and a unit set here would convert nothing. "
            "Leave it empty, and name the unit in the file's heading or its unit column."
        )
        raise ValidationError({"unit": cause})
    sensor.save()
    if sensor.channel not in CHANNELS:  # its unit decides whether it counts as a winding or the oil
        mark_due("limits", [sensor.transformer_id])
        mark_due("series", {sensor.transformer_id: DOOM})
    audit(actor, "set sensor", sensor.transformer, **model_to_dict(sensor, ["channel", "label", "unit", "tag"]))


def region_set(*, substation: Substation, region: str, actor: object) -> None:
    if region.lower() != substation.region.lower():
        substation.region = region
        substation_save(substation=substation, actor=actor)


@transaction.atomic
def substation_save(*, substation: Substation, actor: object) -> None:
    others = Substation.objects.exclude(id=substation.id).filter(same_text("region", substation.region))
    substation.region = others.values_list("region", flat=True).first() or substation.region  # one spelling a region
    substation.save()
    audit(actor, "set substation", substation, id=substation.id, region=substation.region)
    record_changes("transformer", substation.transformers.values_list("id", "id"))
