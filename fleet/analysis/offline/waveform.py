"""`diagnose waveform`: name the fault in each recording, with no server and no database."""

import json
from argparse import ArgumentParser
from typing import Any

from diagnostics.waveform import wording
from diagnostics.waveform.diagnose import diagnose
from fleet.formats.comtrade.bundle import Bundle, bundles_at
from fleet.formats.records import FormatError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="a .cfg with its .dat beside it, .cff, .zip or .csv")
    parser.add_argument("--json", action="store_true", help="print JSON instead of text")


def run(options: dict[str, Any]) -> int:
    entries = [entry_for(bundle) for bundle in bundles_at(options["files"])]
    print(json.dumps({"recordings": entries}, indent=2) if options["json"] else "\n\n".join(map(_as_text, entries)))
    return int(any("error" in entry for entry in entries))


def entry_for(bundle: Bundle) -> dict[str, Any]:
    try:
        recording = bundle.read()
    except FormatError as error:
        return {"file": bundle.name, "error": str(error)}
    found = diagnose(recording)
    stress, stage = found.stress, found.stage
    return {
        "file": bundle.name,
        "class": found.label,
        "confidence": round(found.confidence, 3),
        "channels": {role: recording.analog[index].name for role, index in found.choice.items()},
        "summary": wording.summary(found),
        "probabilities": {state: round(p, 3) for state, p in stage.probabilities.items()} if stage else {},
        "inception": round(stage.start, 4) if stage and stage.has_inception else None,
        "duration": round(found.duration, 3) if found.faults else None,
        "peak_current": float(f"{stress.peak:.4g}") if stress else None,
        "primary": stress.is_primary if stress else None,
        "frequency": found.frequency and round(found.frequency, 2),
        "samples": len(recording.times),
        "notes": found.notes,
    }


def _as_text(entry: dict[str, Any]) -> str:
    if "error" in entry:
        lines = [f"{entry['file']}: not read", entry["error"]]
    else:
        confidence = "" if entry["class"] == "unknown" else f", confidence {entry['confidence']:.2f}"
        channels = ", ".join(entry["channels"].values()) or "none found"
        lines = [f"{entry['file']}: {entry['class']}{confidence}", entry["summary"], f"Channels: {channels}"]
        lines += entry["notes"]
    # Names come from the file, and must not drive the terminal.
    return "\n  ".join("".join(c if c.isprintable() else " " for c in line) for line in lines)
