from collections.abc import Iterable

from fleet.changes.sql import fetch


def channel_names() -> dict[int, str]:
    return dict(fetch("SELECT id, name FROM telemetry_channel", prepare=True))


def channel_ids(names: Iterable[str]) -> dict[str, int]:
    """Each name's number, given at its first use."""
    wanted = sorted(set(names))
    query = "SELECT name, id FROM telemetry_channel WHERE name = ANY(%s)"
    ids = dict(fetch(query, wanted, prepare=True))
    if missing := [name for name in wanted if name not in ids]:
        fetch("INSERT INTO telemetry_channel (name) SELECT unnest(%s::text[]) ON CONFLICT DO NOTHING", missing)
        ids = dict(fetch(query, wanted))
    return ids
