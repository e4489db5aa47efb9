"""The manual stays true: its links lead somewhere, what it names exists, and its examples run."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from django.core.management import call_command, get_commands, load_command_class
from django.urls import resolve

from fleet.api.errors import no_such_endpoint
from tests.site import MANAGE, Site, eventually

ROOT = Path(__file__).parents[1]
PAGES = {
    str(path.relative_to(ROOT)): path.read_text() for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
}
BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.M | re.S)
PROGRAM = r"(?:\./run|(?:/opt/coilwatch/bin/)?coilwatch) "
# Not run against the site: they need none, or need it stopped, or another host, or root.
NOT_RUN = re.compile(
    rf"{PROGRAM}(up|test|diagnose|restore|evaluate|train)\b|\.ci/run|mosquitto_pub|/srv/|-m benchmarks"
)
INSTALLS = re.compile(r"python3 -m venv|useradd")
# The others build on the unit and the shell functions that these leave.
FIRST = ["docs/api.md", "docs/first-hour.md"]


def blocks(text, language):
    return [body for name, body in BLOCK.findall(text) if name == language]


def prose(text):
    return BLOCK.sub("", text)


def anchors(text):
    headings = re.findall(r"^#+ (.*)", prose(text), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", prose(PAGES[page])):
        name, _, anchor = target.partition("#")
        yield ((ROOT / page).parent / name).resolve() if name else ROOT / page, anchor


def everywhere(pattern):
    """Each match in the manual, with its page. The changelog also speaks of what has gone."""
    found = [(page, one) for page, text in PAGES.items() if page != "CHANGELOG.md" for one in re.findall(pattern, text)]
    assert found
    return found


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        (page, path.name, anchor)
        for page in PAGES
        for path, anchor in links(page)
        if not path.exists() or (anchor and anchor not in anchors(path.read_text()))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    assert {ROOT / page for page in PAGES} - {path for path, _ in links("README.md")} == {ROOT / "README.md"}


def test_every_file_and_benchmark_that_it_names_exists():
    files = everywhere(r"[` ]((?:fleet|diagnostics|tests|benchmarks|docs)/[\w/.-]*[\w/])[`\s]")
    benchmarks = everywhere(r"-m benchmarks[ .](\w+)")
    named = files + [(page, f"benchmarks/{name}.py") for page, name in benchmarks]
    assert [(page, name) for page, name in named if not (ROOT / name).exists()] == []


def test_every_setting_that_it_names_is_read():
    sources = [path for folder in ("fleet", "tests", "docs") for path in (ROOT / folder).rglob("*.py")]
    code = "".join(path.read_text() for path in sources)
    named = everywhere(r"\bCOILWATCH_(?:OIDC_)?([A-Z_]*[A-Z])\b")
    assert [(page, name) for page, name in named if not re.search(rf"[\"_]{name}\b", code)] == []


def test_every_endpoint_that_it_names_exists():
    named = everywhere(r"`(?:(?:GET|POST|PUT|PATCH|DELETE),? )+(?:/api/v1/)?(\w[\w/-]*/)")
    paths = [(page, "/api/v1/" + path.replace("ID", "1")) for page, path in named]
    assert [(page, path) for page, path in paths if resolve(path).func is no_such_endpoint] == []


def test_every_command_exists_and_takes_the_options_shown(monkeypatch):
    unknown = []
    for page, line in everywhere(rf"(?:(?<=[`( ])|(?<=\n)){PROGRAM}([a-z][^`#\n]*)"):
        name, *words = re.findall(r"[\w-]+", line)
        if name in get_commands() and name != "test":
            monkeypatch.setattr(sys, "argv", [name, *words])  # `diagnose` loads only the subject that it is given
            parser = load_command_class(get_commands()[name], name).create_parser("coilwatch", name)
            if name == "diagnose" and words:
                parser = parser._subparsers._group_actions[0].choices[words[0]]
            options = {word for word in words if word.startswith("--")}
            unknown += [(page, name, option) for option in options - parser._option_string_actions.keys()]
        elif name != "test":
            unknown.append((page, name))
    assert unknown == []


def test_every_json_example_is_json():
    examples = [body for text in PAGES.values() for body in blocks(text, "json")]
    assert all(map(json.loads, examples))


def diagnoses():
    """Each `diagnose` among the examples, with the lines that a `console` block shows under it."""
    for page, text in PAGES.items():
        for body in blocks(text, "console"):
            for run in re.split(r"^\$ ", body, flags=re.M)[1:]:
                yield pytest.param(*run.partition("\n")[::2], id=page)
        for body in blocks(text, "sh"):
            yield from (pytest.param(line, "", id=page) for line in re.findall(rf"^{PROGRAM}diagnose .*", body, re.M))


@pytest.mark.parametrize(("command", "shown"), list(diagnoses()))
def test_a_diagnosis_prints_what_the_manual_shows(command, shown, capsys, monkeypatch, tmp_path):
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", shlex.split(command, comments=True))
    with pytest.raises(SystemExit) as ended:
        call_command(*sys.argv[1:])
    printed = capsys.readouterr().out.splitlines()
    assert (ended.value.code, [line for line in shown.splitlines() if line not in printed]) == (0, [])


@pytest.mark.skipif(not shutil.which("curl"), reason="the examples use curl")
def test_the_examples_run_on_a_new_site_and_the_first_hour_ends_in_an_email(mailbox, tmp_path):
    pages = [PAGES[page] for page in dict.fromkeys([*FIRST, *PAGES])]
    examples = "".join(body for text in pages for body in blocks(text, "sh") if not INSTALLS.search(body))
    lines = []
    for written in examples.replace("\\\n", "").splitlines():
        line = re.sub(PROGRAM, "./run ", written.partition("  #")[0].strip())
        if not (NOT_RUN.search(line) or (line.startswith("./run") and line in lines)):  # each start takes a second
            lines.append(line)
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    with Site(EMAIL_URL=f"smtp://127.0.0.1:{mailbox.port}") as site:
        script = "\n".join(lines).replace("./run", shlex.join(MANAGE)).replace("http://127.0.0.1:8000", site.url)
        done = subprocess.run(["bash", "-exc", script], cwd=tmp_path, env=site.environment, capture_output=True)
        assert done.returncode == 0, done.stdout[-1000:].decode(errors="replace") + done.stderr[-2000:].decode()

        for text in pages:
            for body in blocks(text, "csv"):
                heading = body.partition("\n")[0].lower()
                if "time" in heading or "date" in heading:
                    path = "readings/?transformer=T1" if "time" in heading else "reports/"
                    reply = site.api(path, body.encode(), content_type="text/csv")
                    assert (reply["refused"], [note for note in reply["notes"] if "not used" in note]) == ([], [])

        eventually(lambda: [m for m in mailbox.messages if m["To"] == "anna@example.com" and "T2" in m.as_string()])
