from fleet.telemetry.writing import Written


def check_limits(written: Written) -> None:
    pass
