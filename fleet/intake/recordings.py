"""Fault recordings, from any source. A record that cannot be read costs none of the others."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import tzinfo

from django.utils import timezone

from fleet.assets.models import Transformer
from fleet.formats.comtrade.bundle import File, each_bundle
from fleet.formats.records import FormatError
from fleet.recordings.models import Recording
from fleet.recordings.services import recording_store, recordings_drop_source


@dataclass
class RecordingReceipt:
    added: list[Recording] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)  # already stored
    refused: list[tuple[str, str]] = field(default_factory=list)  # name and cause


def take_recordings(
    transformer: Transformer,
    files: Iterable[File],
    *,
    user: object = None,
    zone: tzinfo | None = None,
    source: int | None = None,
) -> RecordingReceipt:
    """`zone` is for records that carry no offset from UTC; the site's own is the default."""
    receipt, zone = RecordingReceipt(), zone or timezone.get_default_timezone()
    for bundle in each_bundle(files):
        try:
            added = recording_store(
                transformer=transformer, bundle=bundle, zone=zone, sent_by=str(user or ""), source=source
            )
        except FormatError as error:
            receipt.refused.append((bundle.name, str(error)))
            continue
        if added:
            receipt.added.append(added)
        else:
            receipt.skipped.append(bundle.name)
    return receipt


def recordings_undo(source: int) -> int:
    return recordings_drop_source(source)
