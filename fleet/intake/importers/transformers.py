from dataclasses import dataclass, field
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.text import capfirst

from fleet.accounts.models import AuditEntry
from fleet.assets.models import Substation, Transformer
from fleet.assets.plausibility import nameplate_faults
from fleet.assets.regions import NO_SUBSTATION
from fleet.assets.services import region_set, substation_named, transformer_update, transformers_create
from fleet.formats.assets.ratings import UNITS
from fleet.formats.assets.read import FIELDS, AssetList, is_asset_heading, read_transformers
from fleet.formats.options import Options
from fleet.formats.records import FormatError, Refusal
from fleet.formats.tabular import units
from fleet.intake.importers.base import PREVIEW_ROWS, Importer, Outcome, Preview, Progress, counted
from fleet.intake.models import Import
from fleet.intake.removal import holdings, transformers_remove
from fleet.intake.uploads import File

SYSTEMS = {"maximo": "Maximo", "sap": "SAP", "gis": "GIS", "external": "Another system"}
MOST_NAMED = 10


@dataclass
class _Plan:
    """What a list would do. Substations are still names."""

    listed: AssetList
    rows: list[dict[str, Any]] = field(default_factory=list)  # without what is refused
    new: list[dict[str, Any]] = field(default_factory=list)
    changes: dict[Transformer, dict[str, Any]] = field(default_factory=dict)
    regions: dict[str, str] = field(default_factory=dict)  # by the substation's name in lower case
    same: int = 0


class TransformersImporter(Importer):
    noun = "transformer"
    template = (
        "code,name,substation,region,kind,Rating (MVA),Voltage (kV),Low voltage (kV),Rated current (A),cooling,"
        "vector_group,year_built,manufacturer,criticality,Maximo ID\n"
        "T1,North grid transformer 1,North,Uplands,oil,40,110,20,210,ONAF,YNd11,1998,,high,\n"
        "T2,North auxiliary,North,Uplands,dry,1.6,20,0.4,2310,AN,Dyn11,2015,,normal,\n"
    )

    @property
    def targets(self) -> dict[str, dict[str, str]]:
        return {
            "Fields": {name: _label(name) for name in FIELDS if name != "external_ids"},
            "Ids in other systems": {f"external_id_{name}": label for name, label in SYSTEMS.items()},
        }

    def units(self, target: str) -> list[str]:
        return units.convertible_to(UNITS.get(target, ""))

    def knows(self, heading: str) -> bool:
        return is_asset_heading(heading)

    def preview(self, files: list[File], options: Options) -> Preview:
        plan = _plan(files, options)
        rows = plan.rows[:PREVIEW_ROWS]
        shown = [name for name in FIELDS if name != "external_ids" and any(name in fields for fields in rows)]
        return Preview(
            plan.listed.description,
            f"{counted(len(plan.new), self.noun)} to add, {len(plan.changes):,} to change, {plan.same:,} unchanged.",
            [_label(name) for name in shown],
            [[_shown(name, fields.get(name, "")) for name in shown] for fields in rows],
            plan.listed.refused,
        )

    @transaction.atomic
    def store(self, job: Import, files: list[File], options: Options, progress: Progress) -> Outcome:
        plan = _plan(files, options)
        sites_before = set(Substation.objects.values_list("id", flat=True))
        needed = {fields.get("substation") for fields in (*plan.new, *plan.changes.values())}
        in_order = dict.fromkeys(fields.get("substation") for fields in plan.rows)  # the first spelling wins
        sites = {name: substation_named(name) for name in in_order if name and name in needed}
        new = [Transformer(**_with_site(fields, sites)) for fields in plan.new]
        if new:
            transformers_create(transformers=new, actor=job.actor)
        job.trail = {"created": [unit.id for unit in new], "changed": {}}
        job.trail["substations"] = sorted({site.id for site in sites.values()} - sites_before)
        for unit in sorted(plan.changes, key=lambda unit: unit.id):
            changes = _with_site(plan.changes[unit], sites)
            job.trail["changed"][unit.id] = {name: [getattr(unit, name), value] for name, value in changes.items()}
            vars(unit).update(changes)
            transformer_update(transformer=unit, actor=job.actor)
        job.trail["regions"] = {}
        for site in Substation.objects.order_by("id"):
            if region := plan.regions.get(site.name.lower()):
                before = site.region
                region_set(substation=site, region=region, actor=job.actor)
                job.trail["regions"][site.id] = [before, site.region]
        job.save(update_fields=["trail"])
        refused, description = plan.listed.refused, plan.listed.description
        return Outcome(
            added=len(new),
            changed=len(plan.changes),
            repeated=plan.same,
            refused_count=len(refused),
            refused=refused,
            codes=[unit.code for unit in (*new, *plan.changes)],
            columns=description.columns,
            notes=description.notes,
        )

    @transaction.atomic
    def undo(self, job: Import) -> str:
        changed, actor = job.trail.get("changed", {}), job.undone_by or job.actor
        for unit in Transformer.objects.filter(id__in=changed).order_by("id"):
            for name, (before, after) in changed[str(unit.id)].items():
                if getattr(unit, name) == after:  # a later edit stays
                    setattr(unit, name, before)
            if unit.substation_id and not Substation.objects.filter(id=unit.substation_id).exists():  # removed since
                unit.substation = None
            transformer_update(transformer=unit, actor=actor)
        for site in Substation.objects.filter(id__in=job.trail.get("regions", {})).order_by("id"):
            before, after = job.trail["regions"][str(site.id)]
            if site.region == after:
                region_set(substation=site, region=before, actor=actor)
        # Locked first, so that nothing can arrive between the check and the deletion.
        created = list(
            Transformer.objects.filter(id__in=job.trail.get("created", [])).select_for_update().order_by("id")
        )
        held = holdings(Transformer, [unit.id for unit in created])
        edits = AuditEntry.objects.filter(action="changed transformer", time__gte=job.created)
        edited = set(edits.values_list("subject", flat=True))
        kept = {
            unit.code: reasons
            for unit in created
            if (reasons := held[unit.id] + ["changes made since"] * (unit.code in edited))
        }
        transformers_remove(transformers=[unit for unit in created if unit.code not in kept], actor=actor)
        sites = holdings(Substation, job.trail.get("substations", []))
        Substation.objects.filter(id__in=[site for site, reasons in sites.items() if not reasons]).delete()
        named = "; ".join(f"{code} ({', '.join(reasons)})" for code, reasons in list(kept.items())[:MOST_NAMED])
        more = f"; and {len(kept) - MOST_NAMED:,} more" * (len(kept) > MOST_NAMED)
        return (
            f"Removed {counted(len(created) - len(kept), 'transformer')} and changed {len(changed):,} back."
            + f" Kept {len(kept):,} with data of their own: {named}{more}." * bool(kept)
        )


def _field(name: str) -> Any:
    return (Substation if name == "region" else Transformer)._meta.get_field(name)


def _label(name: str) -> str:
    return capfirst(str(_field(name).verbose_name))


def _shown(name: str, value: object) -> str:
    choices = dict(_field(name).flatchoices)
    return f"{value:g}" if isinstance(value, float) else str(choices.get(value, value))


def _with_site(fields: dict[str, Any], sites: dict[str, Substation]) -> dict[str, Any]:
    site = {"substation_id": sites[fields["substation"]].id} if "substation" in fields else {}
    return {name: value for name, value in fields.items() if name != "substation"} | site


def _plan(files: list[File], options: Options) -> _Plan:
    plan = _Plan(read_transformers(files[0].content, options))
    if not plan.listed.description.rows:
        raise FormatError("The file has a header but no rows.")
    stored = {unit.code.lower(): unit for unit in Transformer.objects.select_related("substation")}
    seen: dict[str, tuple[int, dict[str, Any]]] = {}
    for line, fields in plan.listed.rows:
        code = fields["code"].lower()
        unit = stored.get(code)
        if code in seen:
            if seen[code][1] != fields:
                plan.listed.refused.append(Refusal(line, "code", f"Row {seen[code][0]} has this code too."))
            continue
        seen[code] = line, fields
        refused = _check(line, fields, unit)
        plan.listed.refused += refused
        bad = {refusal.field for refusal in refused}
        if "code" in bad:
            continue
        plan.rows.append(fields := {name: value for name, value in fields.items() if name not in bad})
        fields = fields.copy()
        moves = _plan_region(plan, line, fields.pop("region", ""), fields.get("substation"), unit)
        if unit is None:
            if "kind" not in fields:
                # The lower limits of the two: a dry type then alarms too early, rather than an oil unit too late.
                plan.listed.description.note("Units with no kind or cooling class were taken as oil-immersed.")
            plan.new.append({"kind": "oil", **fields})
        elif (changes := _differences(unit, fields)) or moves:
            plan.changes[unit] = changes
        else:
            plan.same += 1
    plan.listed.refused.sort(key=lambda refusal: refusal.row)
    return plan


def _plan_region(plan: _Plan, line: int, region: str, site: str | None, unit: Transformer | None) -> bool:
    """Whether a stored unit's region changes."""
    stored = unit.substation if unit else None
    site = site or (stored.name if stored else None)
    if not region:
        return False
    if not site:
        plan.listed.refused.append(Refusal(line, "region", NO_SUBSTATION))
        return False
    first = plan.regions.setdefault(site.lower(), region)
    if first.lower() != region.lower():
        plan.listed.refused.append(Refusal(line, "region", f"An earlier row puts {site} in {first}."))
    return bool(stored and stored.region.lower() != first.lower())


def _check(line: int, fields: dict[str, Any], unit: Transformer | None) -> list[Refusal]:
    if unit and unit.simulated:
        return [Refusal(line, "code", "A simulated transformer of the demo has this code.")]
    refused = []
    for name, value in fields.items():
        column = Substation._meta.get_field("name") if name == "substation" else _field(name)
        try:
            column.clean(value, None)
        except ValidationError as error:
            refused.append(Refusal(line, name, error.messages[0]))
    valid = {name: value for name, value in fields.items() if all(name != refusal.field for refusal in refused)}
    return refused + [Refusal(line, name, cause) for name, cause in nameplate_faults(valid, unit).items()]


def _differences(unit: Transformer, fields: dict[str, Any]) -> dict[str, Any]:
    """An empty cell changes nothing, and ids in other systems are only added to."""
    wanted = fields | {"code": unit.code, "external_ids": unit.external_ids | fields.get("external_ids", {})}
    if unit.substation and wanted.get("substation", "").lower() == unit.substation.name.lower():
        del wanted["substation"]
    return {name: value for name, value in wanted.items() if getattr(unit, name) != value}
