"""Keep a copy of Coilwatch's results in SQLite: python sync_changes.py COPY.sqlite

Run it as often as you like. The cursor is saved with the changes, so an interrupted run loses and repeats nothing.
"""

import json
import os
import sqlite3
import sys
import urllib.request

URL = os.environ["COILWATCH_URL"].rstrip("/") + "/api/v1/changes/"
HEADERS = {"Authorization": f"Bearer {os.environ['COILWATCH_TOKEN']}"}

copy = sqlite3.connect(sys.argv[1])
copy.execute("CREATE TABLE IF NOT EXISTS objects (entity, id, json, PRIMARY KEY (entity, id))")
copy.execute("CREATE TABLE IF NOT EXISTS position AS SELECT '0-0' AS cursor")

while True:
    [(cursor,)] = copy.execute("SELECT cursor FROM position")
    with urllib.request.urlopen(urllib.request.Request(f"{URL}?cursor={cursor}", headers=HEADERS), timeout=60) as reply:
        page = json.load(reply)
    with copy:
        for change in page["results"]:
            key = change["entity"], change["id"]
            if change["object"] is None:
                copy.execute("DELETE FROM objects WHERE entity = ? AND id = ?", key)
            else:
                copy.execute("REPLACE INTO objects VALUES (?, ?, ?)", (*key, json.dumps(change["object"])))
        copy.execute("UPDATE position SET cursor = ?", [page["cursor"]])
    if not page["next"]:
        break
