"""Made-up laboratory files, from the command line and through import to the unit's condition."""

import io
import json
from argparse import ArgumentParser

import pytest
from django.core.management import call_command
from django.utils import timezone

from fleet.analysis.driver import drain
from fleet.analysis.offline import reports

OIL = "h2,ch4,c2h6,c2h4,c2h2,co,co2,water,oil_temp,breakdown_voltage,interfacial_tension,furan_2fal,dbds"
WINDINGS = (
    "Nameplate impedance (%),Short-circuit impedance (%),SFRA,Excitation current A (mA),Excitation current C (mA)"
)
# The file, the severity, the first fault, and words that people must read.
CASES = {
    "SPENT": (OIL, "12,6,5,8,0,420,6500,11,50,60,26,5.0,", "warning", "d2", ["230 to 410", "near the end of its life"]),
    "WET": (OIL, "15,5,4,5,0,300,3000,24,15,52,30,,", "warning", "d5", ["Water saturation: 54 %", "breather"]),
    "DRY": (OIL, "15,5,4,5,0,300,3000,34,80,62,34,,", None, None, []),
    "SULPHUR": (OIL, "12,6,5,10,0,380,4200,8,45,68,36,,180", "warning", None, ["IEC 62535", "consider a passivator"]),
    "BUCKLED": (WINDINGS, "12,12.6,Obvious deformation,30,31", "critical", "d3", ["Do not energise"]),
    "LINES": ("Resistance H1-H2,Resistance H2-H3,Resistance H3-H1", "2,2.01,2.1", "warning", "d10", ["Line-to-line"]),
}


@pytest.mark.parametrize("name", CASES)
def test_each_case_gets_a_specialists_answer(name, unit, tmp_path, capsys):
    header, row, severity, fault, words = CASES[name]
    (file := tmp_path / "tests.csv").write_text(f"transformer,date,{header}\nT1,{timezone.localdate()},{row}\n")
    reports.add_arguments(parser := ArgumentParser())
    reports.run(vars(parser.parse_args([str(file), "--json", "--voltage-kv", "132"])))
    (judged,) = json.loads(capsys.readouterr().out)["reports"]
    call_command("import_reports", file, stdout=io.StringIO())
    drain()

    assert judged["severity"] == severity
    assert (judged["faults"][0]["code"] if judged["no_fault"] < 0.5 else None) == fault
    assert [alert["severity"] for alert in unit.alerts()] == [severity] * bool(severity)
    verdict = unit.page()
    assert [said for said in words if said not in verdict] == []


def test_a_wet_probe_opens_one_alert_and_joins_the_ranking(unit):
    unit.run(hours=110, load=0.3, ambient_temp=20, top_oil_temp=32, water=40)
    unit.report(breakdown_voltage=60, water=12)

    assert [(alert["type"], alert["severity"]) for alert in unit.alerts() if alert["channel"] == "water"] == [
        ("wet_oil", "warning")
    ]
    assert "Water saturation averaged 44 %" in unit.page()
    assert unit.get("diagnosis")["faults"][0]["code"] == "d5"


@pytest.mark.parametrize(("water", "celsius", "limit"), [(60, 62, 109), (34, 80, 120), (8, -5, 120)])
def test_wet_paper_lowers_the_hot_spot_allowed_though_it_opens_no_alert(unit, water, celsius, limit):
    unit.carry()
    unit.report(water=water, oil_temp=celsius)

    assert unit.alerts() == []
    thermal = unit.get("thermal")
    assert thermal["hot_spot_limit"] == limit
    assert limit - 2 < thermal["headroom"][-1]["hot_spot"] <= limit
    bubbling = [
        one for one in unit.post("transformers/T1/study/", {"load": 1.4})["limits"] if "bubbling" in one["name"]
    ]
    assert [(one["value"], one["minutes"] < 120) for one in bubbling] == [(limit + 10, True)] * (limit < 120)
