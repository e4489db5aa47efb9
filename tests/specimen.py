"""One simulated transformer with something for every method to find, sent over REST.

Every free text in it is hostile, so that tests can see whether it stays text.
"""

import json
from dataclasses import replace
from datetime import UTC, datetime

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

from diagnostics.series import DAY, HOUR, MINUTE, to_datetime, to_micros
from diagnostics.simulation.sensor_faults import SensorFault, inject
from diagnostics.simulation.thermal import Fault, simulate
from diagnostics.simulation.thermal_design import WINDINGS, random_design
from diagnostics.simulation.waveform import simulate_through_fault
from fleet.formats.comtrade.write import write_comtrade

HOSTILE = '=1+1<a href="//x.invalid" id="planted">%{y}</a>'
END = to_micros(datetime(2026, 10, 1, tzinfo=UTC))
ARCING = {"h2": 440, "ch4": 89, "c2h6": 19, "c2h4": 304, "c2h2": 757, "co": 299, "co2": 1190}


def readings(code):
    """Fifty days. Winding B's sensor is lost for six hours; later, the cooling fails."""
    design = random_design(9_000_001, "oil")
    channels = ("top_oil_temp", *WINDINGS, "ambient_temp", "load")
    design = replace(design, channels=channels, profile="daily", peak_load=0.9, outages_per_year=0)
    series = simulate(design, END - 50 * DAY, END, 30 * MINUTE, [Fault("cooling", END - 2 * DAY, 45, HOUR)])
    series = inject(series, [SensorFault("dropout", "winding_temp_b", END - 4 * DAY, END - 4 * DAY + 6 * HOUR)])
    return [
        {
            "transformer": code,
            "time": to_datetime(time).isoformat(),
            "values": {name: round(column[row], 2) for name, column in series.values.items()},
        }
        for row, time in enumerate(series.times.tolist())
    ]


def send_specimen(post, code):
    """`post` takes a path under /api/v1/, the body's bytes and its content type."""

    def send(path, body):
        post(path, json.dumps(body).encode(), "application/json")

    named = {"name": HOSTILE, "substation": HOSTILE, "manufacturer": HOSTILE, "external_ids": {HOSTILE: HOSTILE}}
    send("transformers/", {"code": code, "kind": "oil", "year_built": 1990, "voltage_kv": 110, **named})
    send(f"transformers/{code}/sensors/", {"channel": "top_oil_temp", "label": HOSTILE})
    send("readings/", readings(code))
    send("reports/", {"transformer": code, "date": "2026-09-20", "laboratory": HOSTILE, "comment": HOSTILE, **ARCING})
    send("events/", {"transformer": code, "date": "2026-09-01", "kind": "lightning", "note": HOSTILE})
    recording = simulate_through_fault(
        "CA", trigger=to_datetime(END - DAY), rated_current=200, voltage_kv=110, seed=3, station=HOSTILE, device=HOSTILE
    )
    files = [SimpleUploadedFile(*named) for named in zip(("f.cfg", "f.dat"), write_comtrade(recording), strict=True)]
    post("recordings/", encode_multipart(BOUNDARY, {"transformer": code, "files": files}), MULTIPART_CONTENT)


def send_case(post, code):
    """`post` is as above, and returns the reply's JSON."""

    def send(path, body):
        return post(path, json.dumps(body).encode(), "application/json")

    case = send("cases/", {"transformer": code, "title": HOSTILE, "work_order": HOSTILE, "due": "2026-10-01"})["id"]
    send(f"cases/{case}/comment/", {"comment": HOSTILE})
    send(f"cases/{case}/tasks/", {"text": HOSTILE, "due": "2026-10-01"})
    file = SimpleUploadedFile("<a id='planted'>.html", HOSTILE.encode(), "text/html")
    post(f"cases/{case}/attachments/", encode_multipart(BOUNDARY, {"file": file}), MULTIPART_CONTENT)


def send_to_site(site, code):
    send_specimen(lambda path, body, content_type: site.api(path, body, content_type=content_type), code)
    send_case(lambda path, body, content_type: site.api(path, body, content_type=content_type), code)
    site.wait_for_analysis()
