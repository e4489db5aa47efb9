"""Everything that is stored, scheduled or shown."""

__version__ = "0.1.0"
