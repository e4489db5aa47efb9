from procrastinate.contrib.django import app


@app.periodic(cron="* * * * * */20")  # picks up what a killed worker left
@app.task(name="run_imports", queue="imports")
def run_imports(timestamp: int = 0) -> None:
    from fleet.intake.imports import imports_drain  # every process loads this module, and few need the file readers

    imports_drain()
