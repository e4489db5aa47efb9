"""Diagnoses the recordings that are waiting, and keeps each unit's findings in step with them."""

import logging
from collections.abc import Sequence
from dataclasses import asdict

import msgspec
from django.db.models import Q, QuerySet

from diagnostics.findings import Finding
from diagnostics.series import DAWN, to_micros
from diagnostics.waveform import wording
from diagnostics.waveform.advice import advise, is_through_fault
from diagnostics.waveform.diagnose import Known, diagnose
from diagnostics.waveform.nameplate import Nameplate
from diagnostics.waveform.network import MODEL
from diagnostics.waveform.result import Diagnosis
from fleet.alerts.services import findings_report
from fleet.alerts.trips import release_revoke
from fleet.analysis.driver import Work
from fleet.analysis.follow_up import due_date, is_severe, tests_due
from fleet.assets.models import Transformer
from fleet.changes.due import mark_due
from fleet.changes.feed import record_changes
from fleet.findings.models import Finding as StoredFinding
from fleet.formats.records import FormatError
from fleet.recordings.clocks import clock_findings
from fleet.recordings.models import Recording
from fleet.recordings.selectors import recording_samples

logger = logging.getLogger(__name__)

AT_ONCE = 20  # for each unit, newest first, so that an archive does not hold up today's fault


def analyse(batch: Sequence[Work]) -> None:
    for work in batch:
        unit = work.transformer
        nameplate = Nameplate(unit.rated_mva, unit.voltage_kv, unit.low_voltage_kv, unit.vector_group, unit.impedance)
        is_current = Q(
            pending=False, result__model=MODEL, result__nameplate=asdict(nameplate), result__has_key="nameplate"
        )
        # Locked, so that channels chosen meanwhile leave the record pending again.
        waiting = list(unit.recordings.filter(Q(pending=True) | ~is_current).select_for_update()[:AT_ONCE])
        # What a newer method or a corrected nameplate says of a record that was already judged is no news.
        revised = [recording for recording in waiting if not recording.pending]
        upgraded = [recording for recording in revised if (recording.result or {}).get("model") != MODEL]
        inside = list(unit.findings.filter(type="internal_fault").values_list("id", flat=True))
        for recording in waiting:
            _save(recording, _diagnosis(recording, nameplate))
        findings_report(unit.id, "recordings", filter(None, map(_finding, revised)), page=False)
        _newly_inside(unit, upgraded, inside).update(recorded=None)  # or it would page as a trip that came late
        judged = list(unit.recordings.exclude(result=None))
        findings = [*filter(None, map(_finding, judged)), *tests_due(unit, judged), *clock_findings(unit)]
        findings_report(unit.id, "recordings", findings, complete_since=DAWN)
        # Whoever released the unit did not know that the fault was inside it.
        corrected = _newly_inside(unit, [recording for recording in waiting if recording not in revised], inside)
        if released := list(corrected.filter(release__by__gt="").values_list("id", flat=True)):
            release_revoke(transformer=unit, trips=released, actor="Coilwatch")
        record_changes("recording", [(recording.id, unit.id) for recording in waiting])
        mark_due("recordings", [unit.id] if len(waiting) == AT_ONCE else [])
    units = [work.transformer.id for work in batch]
    mark_due("ranking", units)
    mark_due("health", units)  # a fault that is no longer inside has stopped being the transformer's concern


def _newly_inside(unit: Transformer, recordings: list[Recording], before: list[int]) -> QuerySet[StoredFinding]:
    conditions = [f"recording:{recording.id}" for recording in recordings]
    return unit.findings.filter(type="internal_fault", condition__in=conditions, withdrawn=False).exclude(id__in=before)


def _diagnosis(recording: Recording, nameplate: Nameplate) -> Diagnosis:
    recorder = recording.recorder
    known = Known(nameplate, recorder.winding, recording.set_label, recording.set_location or None)  # type: ignore[arg-type]
    try:
        return diagnose(recording_samples(recording), recorder.choice, known=known)
    except FormatError as error:  # an earlier release let it in
        reason = f"The files cannot be trusted. {error}"
    except Exception:  # one strange record must not hide the unit's next fault
        logger.exception("The diagnosis of recording %s failed", recording.id)
        reason = "The analysis failed on this record."
    return Diagnosis("unknown", 0.0, reason, suspicious=True, nameplate=nameplate, winding=recorder.winding)


def _save(recording: Recording, found: Diagnosis) -> None:
    stress = found.stress if found.stress and found.stress.is_primary else None
    recording.through_fault, recording.location = is_through_fault(found), found.location
    recording.label, recording.confidence, recording.summary = found.label, found.confidence, wording.summary(found)
    recording.peak_current = stress.peak if stress else None
    recording.i2t = stress.i2t if stress and recording.through_fault else None
    recording.result = msgspec.to_builtins(found, enc_hook=lambda scalar: scalar.item())
    recording.pending = False
    recording.save()


def _finding(recording: Recording) -> Finding | None:
    found = recording.diagnosis
    if not found or not (advice := advise(found, recording.through_fault)):
        return None
    time = to_micros(recording.time)
    doubt = recording.time_doubt and f" {recording.time_doubt} It is taken to have happened when it arrived."
    evidence = {"url": recording.get_absolute_url(), "class": found.label, "confidence": round(found.confidence, 3)}
    evidence["location"] = found.location
    if advice.type == "through_fault" and is_severe(recording):
        evidence |= {"component": "winding", "due": due_date(recording)}
    return Finding(
        # A record that turns out to need nobody is another finding, so that the first is withdrawn with its alert.
        condition=f"recording:{recording.id}{':noted' * (advice.severity == 'info')}",
        kind="recording",
        type=advice.type,
        channel="",
        severity=advice.severity,
        started=time,
        raised=time,
        cleared=time,
        summary=recording.summary + doubt,
        action=advice.action,
        model=found.model,
        evidence=evidence,
    )
