from dataclasses import replace

from diagnostics.findings import Finding
from diagnostics.series import DAWN, DAY, HOUR
from fleet.alerts.services import findings_report

T = 20_000 * DAY
HOT = Finding("thermal:unit", "thermal", "cooling", "", "warning", T, T, "Hot.", "Look.", "test/1")


def test_episodes_that_late_data_join_become_one_that_can_still_clear(transformer):
    findings_report(transformer.id, "series", [replace(HOT, cleared=T + HOUR), replace(HOT, raised=T + 2 * HOUR)])
    [alert] = transformer.alerts.open()
    findings_report(transformer.id, "series", [HOT], complete_since=DAWN)
    assert [row.as_result() for row in transformer.findings.filter(withdrawn=False)] == [HOT]
    assert [(each.id, each.active) for each in transformer.alerts.open()] == [(alert.id, True)]
    findings_report(transformer.id, "series", [replace(HOT, cleared=T + DAY)])
    assert not transformer.alerts.filter(cleared=None).exists()
