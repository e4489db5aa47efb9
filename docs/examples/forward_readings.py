"""Forward a historian's exports to Coilwatch: python forward_readings.py FOLDER

Each CSV file in the folder is sent, oldest name first, and then renamed to .sent or .refused. Have the historian write
under another name and rename when done, so that no half-written file is sent. Sending a file twice does no harm.
"""

import json
import os
import sys
import time
import urllib.error
import urllib.request
from http.client import HTTPException
from pathlib import Path

URL = os.environ["COILWATCH_URL"].rstrip("/") + "/api/v1/readings/"
HEADERS = {"Authorization": f"Bearer {os.environ['COILWATCH_TOKEN']}", "Content-Type": "text/csv"}
LARGEST = 256 * 2**20  # a larger request is cut off while it is being sent, which looks like an outage


def send(body: bytes) -> dict:
    """The reply, after trying for as long as Coilwatch is busy or away."""
    if len(body) > LARGEST:
        return {"detail": "The file is too large. Load it with the import_readings command."}
    pause = 1.0
    while True:
        try:
            with urllib.request.urlopen(urllib.request.Request(URL, body, HEADERS), timeout=600) as reply:
                return json.load(reply)
        except urllib.error.HTTPError as error:
            if error.code in (400, 413):  # sending this file again cannot help
                return json.load(error)
            if error.code != 429 and error.code < 500:
                raise  # a wrong address or token
            pause = float(error.headers.get("Retry-After", pause))
        except (OSError, HTTPException) as error:
            print(f"Will try again: {error}", file=sys.stderr)
        time.sleep(pause)
        pause = min(2 * pause + 1, 60)


for path in sorted(Path(sys.argv[1]).glob("*.csv")):
    receipt = send(path.read_bytes())
    print(path.name, receipt)
    path.rename(path.with_suffix(".sent" if receipt.get("refused_count") == 0 else ".refused"))
