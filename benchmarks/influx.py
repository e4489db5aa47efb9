"""InfluxDB 1.x as a peer: on loopback, in a temporary folder, with its usage reporting off."""

import shutil
import subprocess
import tempfile
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from tests.site import eventually, free_port

_CONFIG = """
reporting-enabled = false
reporting-disabled = true
bind-address = "127.0.0.1:{rpc_port}"
[meta]
dir = "{folder}/meta"
[data]
dir = "{folder}/data"
wal-dir = "{folder}/wal"
[monitor]
store-enabled = false
[http]
bind-address = "127.0.0.1:{port}"
log-enabled = false
"""


@dataclass(frozen=True)
class Influx:
    port: int
    pid: int

    def post(self, path: str, body: bytes = b"") -> bytes:
        with urllib.request.urlopen(f"http://127.0.0.1:{self.port}{path}", body) as reply:
            return reply.read()

    def write(self, lines: bytes) -> None:
        """Line protocol, with times in seconds."""
        self.post("/write?db=bench&precision=s", lines)

    def create_database(self) -> bool:
        with suppress(OSError):
            return bool(self.post("/query", b"q=CREATE DATABASE bench"))
        return False


@contextmanager
def influx() -> Iterator[Influx | None]:
    """An empty server, or None if `influxd` is not on the PATH."""
    if not shutil.which("influxd"):
        yield None
        return
    with tempfile.TemporaryDirectory() as folder:
        port, config = free_port(), Path(folder, "influxdb.conf")
        config.write_text(_CONFIG.format(folder=folder, port=port, rpc_port=free_port()))
        server = subprocess.Popen(["influxd", "-config", config], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        try:
            peer = Influx(port, server.pid)
            eventually(peer.create_database)
            yield peer
        finally:
            server.terminate()
            server.wait()
