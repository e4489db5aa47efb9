"""A whole site as users run it: `up` in its own processes, with a real SMTP server and a real browser."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.request
from contextlib import contextmanager, suppress
from email import message_from_bytes, policy
from pathlib import Path

import psutil
import psycopg
import pytest

from fleet.analysis.compiling import compile_methods
from fleet.config.embedded import EmbeddedDatabase

MANAGE = [sys.executable, str(Path(__file__).parents[1] / "manage.py")]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def eventually(check, timeout=90):
    """The first true result of `check`. The timeout only ends a test that has failed."""
    deadline = time.monotonic() + timeout
    while not (result := check()):
        assert time.monotonic() < deadline, "the expected state was never reached"
        time.sleep(0.2)
    return result


def _arguments(process):
    with suppress(psutil.Error):
        return process.cmdline()
    return []


class Mailbox:
    """An SMTP server on loopback, which can be stopped and started again."""

    def __init__(self):
        self.port = free_port()
        self.messages = []

    def start(self):
        from aiosmtpd.controller import Controller

        self.controller = Controller(self, hostname="127.0.0.1", port=self.port, ready_timeout=30)
        self.controller.start()

    def stop(self):
        self.controller.stop()

    async def handle_DATA(self, server, session, envelope):
        self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"


def box_of(locator):
    """Playwright gives no box for an element that a live refresh replaces at that moment."""
    return next(filter(None, (locator.bounding_box() for _ in range(20))))


class Site:
    def __init__(self, *arguments, **environment):
        self.folder = Path(tempfile.mkdtemp(prefix="coilwatch-site-"))
        self.database = EmbeddedDatabase(self.folder)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = self.folder / "up.log"
        self.arguments = arguments
        self.environment = {**os.environ, "COILWATCH_DATA_DIR": str(self.folder), **environment}

    def __enter__(self):
        compile_methods()  # here, where nothing is timed
        try:
            self.start()
            self.password = re.search(r"Password: (\S+)", self.log.read_text())[1]
            self.token = self.command("token", "tests", "--role", "admin").split()[-1]
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        with self.log.open("w") as log:
            up = [*MANAGE, "up", "--port", str(self.port), *self.arguments]
            self.process = subprocess.Popen(up, env=self.environment, stdout=log, stderr=log)
        eventually(lambda: self.process.poll() is not None or "Stop with" in self.log.read_text(), timeout=300)
        assert self.process.poll() is None, self.log.read_text()
        eventually(self.is_healthy)

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    @contextmanager
    def running(self, *arguments):
        """One more process of the site, as a service manager would start it."""
        with subprocess.Popen([*MANAGE, *map(str, arguments)], env=self.environment) as process:
            try:
                yield process
            finally:
                process.terminate()

    @contextmanager
    def web_only(self):
        """The site without workers, so that nothing stored changes."""
        with self.running("web", "--port", self.port):
            eventually(self.health)
            yield

    def children(self):
        """The web process and the workers that `up` has started."""
        return [child for child in psutil.Process(self.process.pid).children() if "--supervised" in _arguments(child)]

    def child(self, role):
        """The process for `web`, or for a queue."""
        return next(child for child in self.children() if role in _arguments(child))

    def postmaster(self):
        return psutil.Process(int((self.database.cluster / "postmaster.pid").read_text().split()[0]))

    def sql(self, query, *parameters):
        with psycopg.connect(self.environment.get("DATABASE_URL", self.database.url), autocommit=True) as connection:
            cursor = connection.execute(query, parameters or None)
            return cursor.fetchall() if cursor.description else None

    def wait_for_analysis(self, timeout=300):
        eventually(
            lambda: self.sql("SELECT (SELECT count(*) FROM changes_due) = (SELECT count(*) FROM analysis_failure)")[0][
                0
            ],
            timeout,
        )
        assert self.sql("SELECT topic, error FROM analysis_failure") == []

    def health(self):
        """The status of /healthz, or None if nothing answers."""
        with suppress(OSError):
            return self.request("/healthz", token="")[0]

    def is_healthy(self):
        return self.health() == 200

    def command(self, *arguments):
        done = subprocess.run([*MANAGE, *map(str, arguments)], env=self.environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def request(self, path, body=None, content_type="application/json", token=None, method=None):
        """The status and the body, parsed if it is JSON."""
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Content-Type": content_type}
        if token := self.token if token is None else token:
            headers["Authorization"] = f"Bearer {token}"
        try:
            reply = urllib.request.urlopen(urllib.request.Request(self.url + path, data, headers, method=method))
        except urllib.error.HTTPError as error:
            reply = error
        with reply:
            text = reply.read().decode()
            return reply.status, json.loads(text) if "json" in reply.headers.get("Content-Type", "") else text

    def api(self, path, body=None, **options):
        status, reply = self.request(f"/api/v1/{path}", body, **options)
        assert status < 300, reply
        return reply

    def sign_in(self, browser, **options):
        """A signed-in page. Its `problems` list gathers console errors and requests to other hosts."""
        page = browser.new_context(
            base_url=self.url, **{"viewport": {"width": 1440, "height": 900}, **options}
        ).new_page()
        page.set_default_timeout(60_000)
        page.problems = []
        page.on("pageerror", lambda error: page.problems.append(str(error)))
        page.on("console", lambda message: message.type == "error" and page.problems.append(message.text))
        page.on("request", lambda r: r.url.startswith((self.url, "data:", "blob:")) or page.problems.append(r.url))
        page.goto("/sign-in/")
        page.get_by_label("User name").fill("admin")
        page.get_by_label("Password").fill(self.password)
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_url("/")
        return page


def launch_chromium(playwright):
    """The system's Chromium, or None."""
    names = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
    path = next(filter(None, map(shutil.which, names)), None)
    return path and playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="session")
def mailbox():
    mailbox = Mailbox()
    mailbox.start()
    yield mailbox
    mailbox.stop()


@pytest.fixture(scope="session")
def site(mailbox):
    """Shared by all tests, so each must use transformer codes of its own."""
    with Site(EMAIL_URL=f"smtp://127.0.0.1:{mailbox.port}") as site:
        yield site


@pytest.fixture
def closed_port():
    """A loopback port that the test holds, and at which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture
def colleague(site, request):
    """The name of a dispatcher who has an address, and the first login's password."""
    name = request.node.name[-40:]
    site.sql(
        """INSERT INTO accounts_user
            (username, email, role, password, first_name, last_name, is_superuser, is_staff, is_active, date_joined)
        SELECT %s, %s, 'dispatcher', password, '', '', false, false, true, now()
        FROM accounts_user WHERE username = 'admin'""",
        *(name, f"{name}@example.com"),
    )
    yield name
    site.sql("UPDATE accounts_user SET is_active = false WHERE username = %s", name)
    eventually(site.is_healthy)


@pytest.fixture
def browser():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = launch_chromium(playwright)
        if not browser:
            pytest.skip("browser tests need Chromium on the PATH")
        yield browser
        browser.close()


def serious_findings(page):
    """What axe-core finds seriously wrong with the page's accessibility."""
    from axe_playwright_python.sync_playwright import Axe

    violations = Axe().run(page).response["violations"]
    serious = [one for one in violations if one["impact"] in ("serious", "critical")]
    return [(page.url, one["id"], node["html"]) for one in serious for node in one["nodes"]]
