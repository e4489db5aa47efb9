"""`diagnose waveform`: name and place the fault in each recording, with no server and no database."""

import json
from argparse import ArgumentParser, ArgumentTypeError
from dataclasses import asdict, fields
from typing import Any

from diagnostics.waveform import wording
from diagnostics.waveform.diagnose import Known, diagnose
from diagnostics.waveform.nameplate import Nameplate
from diagnostics.waveform.recording import Recording
from diagnostics.waveform.result import Diagnosis
from fleet.formats.comtrade.bundle import Bundle, bundles_at
from fleet.formats.records import FormatError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="a .cfg with its .dat beside it, .cff, .zip or .csv")
    parser.add_argument("--json", action="store_true", help="print JSON instead of text")
    parser.add_argument("--rated-mva", type=_positive, metavar="N", help="the rating, to judge currents against")
    parser.add_argument("--voltage-kv", type=_positive, metavar="N", help="of the highest winding")
    parser.add_argument("--low-voltage-kv", type=_positive, metavar="N")
    parser.add_argument("--vector-group", default="", metavar="GROUP", help="such as YNd11")
    parser.add_argument("--impedance", type=_positive, metavar="PERCENT", help="short-circuit, on the rating")


def _positive(text: str) -> float:
    if not 0 < (value := float(text)) < 1e6:
        raise ArgumentTypeError("give a positive number")
    return value


def run(options: dict[str, Any]) -> int:
    nameplate = Nameplate(**{field.name: options[field.name] for field in fields(Nameplate) if field.name in options})
    entries = [entry_for(bundle, nameplate) for bundle in bundles_at(options["files"])]
    print(json.dumps({"recordings": entries}, indent=2) if options["json"] else "\n\n".join(map(_as_text, entries)))
    return int(any("error" in entry for entry in entries))


def entry_for(bundle: Bundle, nameplate: Nameplate | None = None) -> dict[str, Any]:
    try:
        recording = bundle.read()
    except FormatError as error:
        return {"file": bundle.name, "error": str(error)}
    found = diagnose(recording, known=Known(nameplate or Nameplate()))
    stress, stage = found.stress, found.stage
    return {
        "file": bundle.name,
        "class": found.label,
        "confidence": round(found.confidence, 3),
        "location": found.location,
        "channels": {role: recording.analog[index].name for role, index in found.choice.items()},
        "summary": wording.summary(found),
        "probabilities": {state: round(p, 3) for state, p in stage.probabilities.items()} if stage else {},
        "inception": round(stage.start, 4) if stage and stage.has_inception else None,
        "duration": round(found.duration, 3) if found.faults else None,
        "peak_current": float(f"{stress.peak:.4g}") if stress else None,
        "primary": stress.is_primary if stress else None,
        "differential": _differential(recording, found),
        "withstand": found.withstand and asdict(found.withstand) | {"severe": found.withstand.is_severe},
        "frequency": found.frequency and round(found.frequency, 2),
        "samples": len(recording.times),
        "notes": found.notes,
    }


def _differential(recording: Recording, found: Diagnosis) -> dict[str, Any] | None:
    if not (differential := found.differential):
        return None
    pairing = zip(found.windings, differential.ratios, differential.clocks, strict=True)
    return {
        "cause": differential.cause,
        "chance_inside": round(differential.inside, 3),
        "paired_by": differential.basis,
        "windings": [
            {"channels": [recording.analog[n].name for n in own.values()], "ratio": round(ratio, 4), "clock": clock}
            for own, ratio, clock in pairing
        ],
        "harmonics": {order: round(share, 3) for order, share in differential.harmonics.items()},
        "operate": [float(f"{current:.4g}") for current in differential.operate],
        "restraint": [float(f"{current:.4g}") for current in differential.restraint],
    }


def _as_text(entry: dict[str, Any]) -> str:
    if "error" in entry:
        lines = [f"{entry['file']}: not read", entry["error"]]
    else:
        confidence = "" if entry["class"] == "unknown" else f", confidence {entry['confidence']:.2f}"
        channels = ", ".join(entry["channels"].values()) or "none found"
        place = "" if entry["location"] == "unknown" else f", {entry['location']}"
        lines = [f"{entry['file']}: {entry['class']}{place}{confidence}", entry["summary"], f"Channels: {channels}"]
        lines += entry["notes"]
    # Names come from the file, and must not drive the terminal.
    return "\n  ".join("".join(c if c.isprintable() else " " for c in line) for line in lines)
