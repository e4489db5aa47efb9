"""The `coilwatch` program: Django's commands, with the database made ready for those that use it."""

import atexit
import gc
import os
import signal
import sys
from contextlib import ExitStack

import django
from django.core.management import call_command, execute_from_command_line, get_commands, load_command_class
from django.db import OperationalError, connection

from fleet import __version__
from fleet.config import paths
from fleet.config.embedded import DatabaseUnavailable, EmbeddedDatabase
from fleet.config.stalls import take_lease

WITHOUT_DATABASE = {"diagnose", "evaluate", "spectacular", "test", "train"}
WITHOUT_MIGRATING = {"makemigrations", "migrate", "restore", "showmigrations"}
MIGRATION_LOCK = 0x636F696C


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "fleet.config.settings"
    # The arrays are small and several processes share the cores, so maths libraries' threads only get in the way.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    _set_up()
    command = sys.argv[1] if len(sys.argv) > 1 else "help"
    if command in ("version", "--version"):
        return print(f"Coilwatch {__version__}")
    if command in ("help", "-h", "--help") and len(sys.argv) <= 2:
        return print(_overview())
    try:
        with ExitStack() as stack:
            if command in get_commands().keys() - WITHOUT_DATABASE and not {"-h", "--help"} & set(sys.argv):
                if not os.environ.get("DATABASE_URL"):
                    stack.enter_context(EmbeddedDatabase(paths.data_dir()).joined())
                take_lease()
                stack.callback(connection.close_pool)  # type: ignore[attr-defined]
                if command not in WITHOUT_MIGRATING and "--supervised" not in sys.argv:
                    migrate()
            execute_from_command_line()
    except DatabaseUnavailable as error:
        sys.exit(str(error))
    except OperationalError as error:
        sys.exit(f"The database is not available: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


def _set_up() -> None:
    """Modules last as long as the process. Searching them for garbage would add a third to a short command's time."""
    gc.disable()
    django.setup()
    gc.freeze()
    gc.enable()
    atexit.register(gc.freeze)


def _overview() -> str:
    ours = {name: app for name, app in sorted(get_commands().items()) if app.startswith("fleet.")}
    lines = [f"  {name:20} {load_command_class(app, name).help}" for name, app in ours.items()]
    return "\n".join(["Commands, each of which takes --help:", "", *lines])


def migrate() -> None:
    """Bring the schema up to date, one process at a time."""
    from django.db.migrations.executor import MigrationExecutor

    from fleet.changes.feed import begin_era_if_moved

    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
            call_command("migrate", verbosity=0)
            cursor.execute("SELECT pg_advisory_unlock(%s)", [MIGRATION_LOCK])
    begin_era_if_moved()
