"""Where the product's own files are, and where it may write."""

import os
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
IN_CHECKOUT = not (PACKAGE / "templates").is_dir()  # a wheel carries templates/ and static/ inside the package
ROOT = PACKAGE.parent if IN_CHECKOUT else PACKAGE


def data_dir() -> Path:
    if chosen := os.environ.get("COILWATCH_DATA_DIR"):
        return Path(chosen).expanduser().resolve()
    if os.geteuid() == 0:  # PostgreSQL refuses to run as root, and no other user can enter root's home
        return Path("/var/lib/coilwatch")
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "coilwatch"
