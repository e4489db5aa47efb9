import os
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from tests.site import Site, eventually


@pytest.fixture
def cramped():
    """A site whose database is on a small file system of its own."""
    site = Site()
    disk = site.database.cluster.parent
    disk.mkdir()
    if os.geteuid() or subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m,mode=700", "tmpfs", disk]).returncode:
        pytest.skip("mounting a small file system needs root")
    with site:
        yield site, disk
        site.stop()
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk_gives_errors_and_loses_nothing_accepted(cramped):
    site, disk = cramped
    site.api("transformers/", {"code": "T1", "kind": "oil"})
    accepted = []

    def send():
        first = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=500 * len(accepted))
        times = [(first + timedelta(minutes=n)).isoformat() for n in range(500)]
        status, _ = site.request(
            "/api/v1/readings/", [{"transformer": "T1", "time": t, "values": {"load": 0.5}} for t in times]
        )
        assert status in (200, 503)
        accepted.extend([first] * (status == 200))
        return status

    assert send() == 200
    with pytest.raises(OSError, match="No space"):
        (disk / "filler").write_bytes(bytes(200 * 2**20))
    eventually(lambda: send() == 503)
    (disk / "filler").unlink()
    eventually(lambda: send() == 200)
    eventually(site.is_healthy)
    site.wait_for_analysis()
    assert site.api("transformers/T1/readings/?format=csv").count(",T1,0.5") == 500 * len(accepted)
