"""Taking transformers, sensors and substations out of the register. Whatever has a history is retired instead."""

from collections.abc import Collection, Sequence

from django.core.exceptions import ValidationError
from django.db import models, transaction

from fleet.accounts.audit import audit
from fleet.assets.models import Sensor, Substation, Transformer
from fleet.changes.feed import record_changes
from fleet.telemetry.reading import latest_values

# Worked out for every unit, even an empty one. A table that is not named here counts as something to keep.
_DERIVED_APPS = {"analysis", "loading", "telemetry"}
_DERIVED = {"findings.finding", "findings.healthscore", "findings.healthsnapshot", "reports.ranking"}
_SETTINGS = {"sensors", "limits", "subscriptions"}  # which go with their owner if a person asks


def holdings(model: type[Transformer | Substation], ids: Collection[int]) -> dict[int, list[str]]:
    """What each would take with it, such as `reports` or `maintenance`."""
    held: dict[int, list[str]] = {key: [] for key in ids}
    for unit, values in latest_values(ids).items() if model is Transformer else ():
        held[unit] += ["readings"] * bool(values)
    for link in model._meta.get_fields(include_hidden=True):
        if not isinstance(link, models.ManyToOneRel):
            continue
        table = link.related_model._meta
        if table.app_label not in _DERIVED_APPS and table.label_lower not in _DERIVED:
            rows = link.related_model._base_manager.filter(**{f"{link.field.name}__in": ids})
            name = table.verbose_name_plural if link.hidden else link.name.replace("_", " ")
            for key in rows.order_by().values_list(link.field.attname, flat=True).distinct():
                held[key].append(str(name))
    return held


def obstacles(subject: Transformer | Substation | Sensor) -> list[str]:
    """What keeps it from being removed."""
    if isinstance(subject, Sensor):
        latest = latest_values([subject.transformer_id]).get(subject.transformer_id, {})
        return ["readings"] * (subject.channel in latest)
    return [name for name in holdings(type(subject), [subject.id])[subject.id] if name not in _SETTINGS]


@transaction.atomic
def remove(*, subject: Transformer | Substation | Sensor, actor: object) -> None:
    owner = subject.transformer if isinstance(subject, Sensor) else subject
    list(type(owner).objects.filter(id=owner.id).select_for_update())  # so that nothing arrives after the check
    if found := obstacles(subject):
        raise ValidationError(f"{subject} has {', '.join(found)}, so it was not removed.")
    if isinstance(subject, Transformer):
        transformers_remove(transformers=[subject], actor=actor)
        return
    details = {"channel": subject.channel, "tag": subject.tag} if isinstance(subject, Sensor) else {}
    audit(actor, f"removed {subject._meta.model_name}", owner, **details)
    subject.delete()


def transformers_remove(*, transformers: Sequence[Transformer], actor: object) -> None:
    if transformers:
        audit(actor, "removed transformers", ", ".join(unit.code for unit in transformers))
        record_changes("transformer", [(unit.id, unit.id) for unit in transformers])
        Transformer.objects.filter(id__in=[unit.id for unit in transformers]).delete()
