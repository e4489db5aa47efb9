"""Test reports from any source: validated, stored once and marked for ranking, all at once."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass, field

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from fleet.assets.models import Transformer
from fleet.assets.selectors import transformer_ids
from fleet.formats.records import Refusal
from fleet.formats.reports.read import Entry
from fleet.intake.models import Import
from fleet.intake.readings import MOST_REFUSALS_LISTED
from fleet.reports.models import Correction, Report
from fleet.reports.services import check_date, digest_of, reports_changed

DIRECT = 0  # the source of a report that came by form or by REST
ROWS_AT_ONCE = 2_000


@dataclass
class ReportReceipt:
    stored: int = 0
    repeated: int = 0  # already stored
    ids: list[int] = field(default_factory=list)  # of the reports accepted, in the order sent
    refused: list[Refusal] = field(default_factory=list)
    refused_count: int = 0


def reports_accept(entries: Sequence[Entry], *, actor: object, source: int = DIRECT) -> ReportReceipt:
    """Stores each valid report that is new. One with other values for the same day is a second report, not a clash."""
    ids = transformer_ids(entry.transformer for entry in entries)
    sent, refused = [], []
    for entry in entries:
        report_check(entry, ids)
        refused += entry.refused
        if not entry.error:
            sent.append(_as_row(entry, ids[entry.transformer], actor, source))
    with transaction.atomic():
        known = _known(sent, source)
        accepted = [known.setdefault((report.transformer_id, report.digest), report) for report in sent]
        new = Report.objects.bulk_create(
            [report for report, kept in zip(sent, accepted, strict=True) if report is kept], ROWS_AT_ONCE
        )
        seen_again = [report for report in set(accepted) if source not in report.sources]
        for report in seen_again:
            report.sources.append(source)
        Report.objects.bulk_update(seen_again, ["sources"], ROWS_AT_ONCE)
        reports_changed(new)
    listed = refused[:MOST_REFUSALS_LISTED]
    return ReportReceipt(len(new), len(sent) - len(new), [report.id for report in accepted], listed, len(refused))


@transaction.atomic
def reports_undo(source: int) -> int:
    """Removes the reports that only this import brought, and returns their count."""
    brought = Report.objects.filter(sources__contains=[source])
    _lock(set(brought.values_list("transformer_id", flat=True)))
    reports = list(brought.only("transformer_id", "sources"))
    for report in reports:
        report.sources.remove(source)
    gone = [report for report in reports if not report.sources]
    Report.objects.bulk_update([report for report in reports if report.sources], ["sources"], ROWS_AT_ONCE)
    reports_changed(gone)
    Report.objects.filter(id__in=[report.id for report in gone]).delete()
    return len(gone)


def report_check(entry: Entry, ids: dict[str, int]) -> None:
    """Refuses an entry that cannot be stored. `ids` holds the transformers that exist."""
    if entry.error:
        return
    if entry.transformer not in ids:
        cause = (
            f"No transformer has the code {entry.transformer!r}." if entry.transformer else "No transformer is named."
        )
        entry.refuse("transformer", cause, whole=True)
    elif entry.date is None:
        entry.refuse("date", "The date is missing.", whole=True)
    else:
        try:
            check_date(entry.date)
        except ValidationError as error:
            entry.refuse("date", error.messages[0], whole=True)


def _as_row(entry: Entry, unit: int, actor: object, source: int) -> Report:
    kept = ("date", "compartment", "values", "qualifiers", "laboratory", "comment", "review")
    report = Report(
        transformer_id=unit,
        sources=[source],
        time=_site_time(entry),
        entered_by=str(actor),
        **{n: getattr(entry, n) for n in kept},
    )
    report.digest = report.first_digest = digest_of(report)
    return report


def _site_time(entry: Entry) -> datetime.time | None:
    """A time in another zone is converted, and dropped if it then falls on another day."""
    if not (entry.date and entry.time and entry.time.tzinfo):
        return entry.time
    local = timezone.localtime(datetime.datetime.combine(entry.date, entry.time))
    return local.time() if local.date() == entry.date else None


def _lock(units: set[int]) -> None:
    list(Transformer.objects.filter(id__in=units).order_by("id").select_for_update(no_key=True).values_list("id"))


def _known(sent: Sequence[Report], source: int) -> dict[tuple[int, object], Report]:
    """The stored reports, by each digest under which one may be sent again. The lock stops two senders storing one.

    A report is also known as first received, so that loading the laboratory's file again cannot undo a correction. But
    once its date has been corrected, the same values may be the true report of the day that it left.
    """
    units = {report.transformer_id for report in sent}
    _lock(units)
    stored = list(
        Report.objects.filter(transformer__in=units).only("transformer_id", "digest", "first_digest", "sources")
    )
    known: dict[tuple[int, object], Report] = {(report.transformer_id, report.digest): report for report in stored}
    keys = {(report.transformer_id, report.digest) for report in sent}
    unknown = keys - known.keys()
    corrected = [report for report in stored if (report.transformer_id, report.first_digest) in unknown]
    redated = set(
        Correction.objects.filter(report__in=corrected, changes__has_key="date").values_list("report", flat=True)
    )
    # The imports that this sending repeats: it has their file's name, or holds other reports of theirs.
    names = Import.objects.filter(id=source).values("name")
    repeats = set(Import.objects.filter(name__in=names).values_list("id", flat=True)) if redated else set()
    repeats |= {earlier for key in keys & known.keys() for earlier in known[key].sources}
    for report in corrected:
        is_sent_again = repeats.intersection(report.sources) and (report.transformer_id, report.digest) not in keys
        if report.id not in redated or is_sent_again:
            known[report.transformer_id, report.first_digest] = report
    for report in sent:  # one that was stored without its time of day
        if report.time and (untimed := known.get((report.transformer_id, digest_of(report, timed=False)))):
            known.setdefault((report.transformer_id, report.digest), untimed)
    return known
