import json
import os
import subprocess
import sys
from argparse import ArgumentParser

import pytest

from diagnostics.reports.codes import FAULTS
from fleet.analysis.offline import reports
from tests.fielddata import field_file

FILE = """unit,date,h2,ch4,c2h6,c2h4,c2h2
T1,2024-06-01,12,5,4,2,ND
T1,2024-05-01,800,200,30,300,400
T2,2024-05-01,12,5,4,2,ND
T3,2024-05-01,lots,,,,
Total,,824,210,38,304,400
"""


@pytest.fixture
def run(capsys, tmp_path):
    def diagnose(source, *flags):
        if isinstance(source, str):
            (tmp_path / "reports.csv").write_text(source)
            source = tmp_path / "reports.csv"
        parser = ArgumentParser()
        reports.add_arguments(parser)
        return reports.run(vars(parser.parse_args([str(source), *flags]))), *capsys.readouterr()

    return diagnose


def test_each_row_is_judged_with_its_units_earlier_rows_and_given_in_file_order(run):
    status, out, _ = run(FILE, "--json")
    later, arcing, healthy, *unread = json.loads(out)["reports"]

    assert (status, later["row"], arcing["row"]) == (0, 2, 3)
    assert (arcing["gas"]["status"], arcing["gas"]["fault"], arcing["faults"][0]["code"]) == (3, "D2", "d9")
    assert (later["gas"]["fault"], later["symptoms"]["m7"], bool(later["suspect"])) == (None, True, True)
    assert (healthy["symptoms"], healthy["severity"]) == ({"m7": False, "m9": False}, None)
    assert [(report["faults"], "error" in report) for report in unread] == [([], True)] * 2


def test_without_json_it_speaks_plainly(run):
    _, out, err = run(FILE)

    assert "Row 3, T1, 2024-05-01: CRITICAL" in out
    assert "Ranking: Discharge in oil" in out
    assert "Row 5, h2: 'lots' is not a number." in err


def test_a_file_that_is_not_of_reports_fails_with_the_cause(run):
    status, out, err = run("name,smell\nT1,red\n", "--json")

    assert (status, out) == (1, "")
    assert "No column of test results" in err


@pytest.mark.parametrize(("name", "rows"), [("dga-cases/china-355.xlsx", 355), ("oil-quality/arias-470.csv", 470)])
def test_public_files_go_through_unedited(run, name, rows):
    judged = json.loads(run(field_file(name), "--json")[1])["reports"]

    assert [report["row"] for report in judged] == list(range(2, rows + 2))
    assert all(report["gas"]["status"] and len(report["faults"]) == len(FAULTS) for report in judged)


def test_the_json_is_the_same_to_the_last_digit_in_every_run(tmp_path):
    (tmp_path / "reports.csv").write_text(FILE)
    command = [sys.executable, "manage.py", "diagnose", "reports", tmp_path / "reports.csv", "--json"]
    first, second = (
        subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": seed}, capture_output=True, check=True).stdout
        for seed in "12"
    )
    assert json.loads(first)["reports"]
    assert first == second
