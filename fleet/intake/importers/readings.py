from dataclasses import replace
from itertools import islice

import numpy as np
from django.utils import timezone

from diagnostics.channels import CHANNELS, describe
from diagnostics.series import to_datetime
from fleet.assets.models import Sensor
from fleet.assets.selectors import transformer_ids
from fleet.formats.options import Column, ColumnsError, Options
from fleet.formats.quality import CONVENTIONS
from fleet.formats.records import FormatError, Readings
from fleet.formats.series.channel_names import conversion
from fleet.formats.series.read import SeriesFile
from fleet.formats.series.roles import is_series_heading
from fleet.formats.tabular import units
from fleet.formats.tabular.headers import split_unit
from fleet.intake.importers.base import (
    MOST_LISTED,
    PREVIEW_ROWS,
    UNNAMED,
    Importer,
    Outcome,
    Preview,
    Progress,
    counted,
    labelled,
    require_a_known_code,
    undone,
)
from fleet.intake.models import Import
from fleet.intake.readings import readings_undo
from fleet.intake.series import series_check
from fleet.intake.uploads import File
from fleet.intake.validation import Validator
from fleet.telemetry.reading import latest_values

PREVIEW_CHUNKS = 24  # of a megabyte each, which keeps a preview under a second
PREVIEW_CHANNELS = 16
PREVIEW_UNITS = 6


class ReadingsImporter(Importer):
    noun = "value"
    template = (
        "time,transformer,top_oil_temp,winding_temp,ambient_temp,load,current_a,current_b,current_c,h2,fans_on\n"
        "2025-01-31 12:00,T1,54.5,66.1,9.5,0.72,151,149,152,12,0\n"
        "2025-01-31 12:10,T1,54.7,66.6,9.6,0.74,155,153,156,,0\n"
    )

    @property
    def targets(self) -> dict[str, dict[str, str]]:
        roles = {"time": "Date and time", "clock": "Time of day", "transformer": "Transformer", "quality": "Quality"}
        return {
            "Channels": {name: labelled(channel) for name, channel in CHANNELS.items()},
            "About the row": roles,
            "In a long file": {"tag": "Tag", "value": "Value", "unit": "Unit of the value"},
        }

    def units(self, target: str) -> list[str]:
        if target == "quality":
            return ["", *CONVENTIONS]
        return [unit for unit in units.convertible_to(describe(target).unit) if conversion(unit, target)]

    def knows(self, heading: str) -> bool:
        return is_series_heading(heading)

    def preview(self, files: list[File], options: Options) -> Preview:
        series = SeriesFile(files[0].content, replace(options, file_name=files[0].name))
        try:
            return self._preview(series)
        except ColumnsError:
            raise
        except FormatError as error:
            raise ColumnsError(str(error), series.description.columns) from None

    def _preview(self, series: SeriesFile) -> Preview:
        preview, sample = Preview(series.description, "", [], []), _Sample()
        count, chunks = 0, series.chunks()
        ends: list[int] = []
        validate = Validator(source=-1, new_channels=True, number=lambda names: dict.fromkeys(names, 0))
        for chunk in islice(chunks, PREVIEW_CHUNKS):
            validate.units[UNNAMED] = -(chunk.codes == [UNNAMED])  # shown even before the transformer is chosen
            points, refused = validate(chunk)
            preview.refused += refused
            preview.codes += chunk.codes
            if len(points):
                count, ends = count + len(points), [*ends, points.time.min(), points.time.max()]
                sample.add(chunk, validate.units)
            if len(preview.refused) > MOST_LISTED:
                break
        preview.headings, preview.rows = sample.table()
        rows = counted(series.description.rows, "row")
        span = f", from {_shown(min(ends))} to {_shown(max(ends))}" if ends else ""
        whole = next(chunks, None) is None
        preview.summary = f"{counted(count, 'value')} in {'' if whole else 'the first '}{rows}{span}."
        return preview

    def store(self, job: Import, files: list[File], options: Options, progress: Progress) -> Outcome:
        options = replace(options, file_name=files[0].name)
        with series_check(files[0].content, options, job.id, progress) as series:
            require_a_known_code(series.codes)
            if not series.description.rows:
                raise FormatError("The file has a header but no rows.")
            ids = transformer_ids(series.codes)
            sensors = Sensor.objects.filter(transformer_id__in=ids.values())
            before = set(sensors.values_list("id", flat=True))
            receipt = series.store()
        job.trail = {"sensors": sorted(set(sensors.values_list("id", flat=True)) - before)}
        _label_sensors(job.trail["sensors"], series.description.columns)
        return Outcome(
            added=receipt.stored,
            repeated=receipt.repeated,
            conflicting=receipt.conflicting,
            refused_count=receipt.refused_count,
            refused=receipt.refused,
            codes=list(ids),
            columns=series.description.columns,
            notes=series.description.notes,
        )

    def undo(self, job: Import) -> str:
        removed = readings_undo(job.id)
        sensors = list(Sensor.objects.filter(id__in=job.trail.get("sensors", []), tag=""))
        latest = latest_values({sensor.transformer_id for sensor in sensors})
        empty = [sensor.id for sensor in sensors if sensor.channel not in latest.get(sensor.transformer_id, {})]
        Sensor.objects.filter(id__in=empty).delete()
        return undone(removed, job, self.noun)


def _shown(time: int) -> str:
    return f"{timezone.localtime(to_datetime(time)):%-d %b %Y %H:%M}"


class _Sample:
    """The first values of each sensor, wherever in the file they start."""

    def __init__(self) -> None:
        self._units: dict[str, dict[str, list[tuple[int, float]]]] = {}

    def add(self, chunk: Readings, ids: dict[str, int]) -> None:
        for unit, code in enumerate(chunk.codes):
            if not ids[code] or (code not in self._units and len(self._units) == PREVIEW_UNITS):
                continue
            channels, own = self._units.setdefault(code, {}), np.flatnonzero(chunk.unit == unit)
            for channel in np.unique(chunk.channel[own]).tolist()[:PREVIEW_CHANNELS]:
                first = own[chunk.channel[own] == channel][:PREVIEW_ROWS]
                values = zip(chunk.time[first].tolist(), chunk.value[first].tolist(), strict=True)
                channels.setdefault(chunk.channels[channel], list(values))

    def table(self) -> tuple[list[str], list[list[str]]]:
        shown = list(dict.fromkeys(name for channels in self._units.values() for name in channels))[:PREVIEW_CHANNELS]
        each, rows = max(PREVIEW_ROWS // max(len(self._units), 1), 2), []
        for code, channels in self._units.items():
            values = [dict(reversed(channels.get(name, []))) for name in shown]
            starts = [first[0][0] for name, first in channels.items() if name in shown]
            later = [time for first in channels.values() for time, _ in first]
            for time in sorted(list(dict.fromkeys([*starts, *later]))[: max(each, len(set(starts)))]):
                rows.append([code, _shown(time), *(f"{own[time]:.6g}" if time in own else "" for own in values)])
        return ["Transformer", "Time", *(labelled(describe(name)) for name in shown)], rows


def _label_sensors(new: list[int], columns: list[Column]) -> None:
    """A user's own channel is shown under the heading and the unit that it came with."""
    unnamed = Sensor.objects.filter(id__in=new).exclude(channel__in=CHANNELS)
    by_channel = {column.target: column for column in columns}
    for channel in set(unnamed.values_list("channel", flat=True)) & by_channel.keys():
        column = by_channel[channel]
        unnamed.filter(channel=channel).update(label=split_unit(column.header)[0][:100], unit=column.unit[:20])
