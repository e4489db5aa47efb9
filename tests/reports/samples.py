CLEAN = {"h2": 12, "ch4": 5, "c2h6": 4, "c2h4": 2, "c2h2": "ND"}
ARCING = {"h2": 800, "ch4": 200, "c2h6": 30, "c2h4": 300, "c2h2": 400}


def alerting(diagnosis):
    return {finding["type"]: finding["severity"] for finding in diagnosis["findings"] if finding["severity"] != "info"}
