"""The `up` command, in real processes."""

import http.client
import os
import signal
import stat
import subprocess

import psutil
import pytest

from fleet import __version__
from tests.site import MANAGE, Site, eventually


def test_it_restarts_a_child_that_dies_stops_cleanly_and_keeps_its_data():
    with Site() as site:
        site.api("transformers/", {"code": "T1", "kind": "oil"})
        web = site.child("web")
        web.kill()
        eventually(lambda: web.pid not in [child.pid for child in site.children()] and site.is_healthy())

        processes = [*site.children(), site.postmaster()]
        site.process.send_signal(signal.SIGINT)
        assert site.process.wait(60) == 0
        eventually(lambda: not [p for p in processes if p.is_running() and p.status() != psutil.STATUS_ZOMBIE])
        assert "Traceback" not in site.log.read_text()

        site.start()
        assert "Password:" not in site.log.read_text()
        assert site.api("transformers/T1/")["kind"] == "oil"


def test_it_listens_only_on_loopback_and_keeps_its_folder_private(site):
    listening = [c for p in [*site.children(), site.postmaster()] for c in p.net_connections() if c.status == "LISTEN"]
    assert [tuple(connection.laddr) for connection in listening] == [("127.0.0.1", site.port)]
    assert not site.folder.stat().st_mode & stat.S_IRWXO


def test_the_web_process_and_the_alerts_worker_load_no_models(site):
    site.request("/api/v1/schema/")
    for child in site.children():
        if {"web", "alerts"} & set(child.cmdline()):
            assert not [part.path for part in child.memory_maps() if "torch" in part.path or "sklearn" in part.path]


def test_a_port_in_use_gets_a_clear_error(site):
    done = subprocess.run(
        [*MANAGE, "up", "--port", str(site.port)], env=site.environment, capture_output=True, text=True
    )
    assert done.returncode == 1
    assert "--port" in done.stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="only root hands the database to another user")
def test_a_folder_that_the_database_cannot_reach_gets_a_clear_error(tmp_path):
    tmp_path.chmod(0o700)
    environment = os.environ | {"COILWATCH_DATA_DIR": str(tmp_path / "d")}
    done = subprocess.run([*MANAGE, "token", "x", "--role", "viewer"], env=environment, capture_output=True, text=True)
    assert (done.returncode, "COILWATCH_DATA_DIR" in done.stderr, "Traceback" in done.stderr) == (1, True, False)
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o700


@pytest.mark.parametrize(
    ("content_type", "length", "credentials", "status"),
    [
        ("application/json", 33 * 2**20, None, 413),
        ("text/csv", 257 * 2**20, None, 413),
        ("text/csv", 2**20, {}, 401),
        ("text/csv", 2**20, {"Authorization": "Bearer cw_revoked"}, 401),
        ("text/csv", 2**20, {"Cookie": "sessionid=long-since-expired"}, 401),
    ],
)
def test_too_large_a_body_is_refused_before_it_is_sent(site, content_type, length, credentials, status):
    connection = http.client.HTTPConnection("127.0.0.1", site.port, timeout=30)
    headers = {"Content-Type": content_type, "Content-Length": length}
    headers |= {"Authorization": f"Bearer {site.token}"} if credentials is None else credentials
    connection.request("POST", "/api/v1/readings/", headers=headers)
    assert connection.getresponse().status == status
    connection.close()


def test_a_large_body_is_read_from_a_token_or_a_signed_in_person(site, browser):
    site.api("transformers/", {"code": "LARGE", "kind": "oil"})
    text = "time,transformer,load\n2024-01-01T00:00Z,LARGE,0.5\n" + "\n" * 2**20
    assert site.api("readings/", text.encode(), content_type="text/csv")["stored"] == 1
    page = site.sign_in(browser)
    csrf = next(cookie["value"] for cookie in page.context.cookies() if cookie["name"] == "csrftoken")
    reply = page.request.post("/api/v1/readings/", data=text, headers={"Content-Type": "text/csv", "X-CSRFToken": csrf})
    assert reply.json()["repeated"] == 1


def test_the_program_lists_its_own_commands_and_states_its_version(site):
    assert "import_readings      Import sensor readings" in site.command()
    assert "startproject" not in site.command("--help")
    assert site.command("--version") == f"Coilwatch {__version__}\n"


def test_a_chunked_body_is_read(site):
    site.api("transformers/", {"code": "CHUNKED", "kind": "oil"})
    connection = http.client.HTTPConnection("127.0.0.1", site.port, timeout=30)
    body = iter([b"time,transformer,load\n", b"2026-01-01T00:00Z,CHUNKED,0.5\n"])
    connection.request(
        "POST", "/api/v1/readings/", body, {"Content-Type": "text/csv", "Authorization": f"Bearer {site.token}"}
    )
    assert b'"stored":1' in connection.getresponse().read()
    connection.close()


def test_metrics_need_a_token(site):
    assert site.request("/metrics", token="")[0] == 401
    assert 'coilwatch_worker_up{queue="alerts"} 1.0' in site.request("/metrics")[1]
