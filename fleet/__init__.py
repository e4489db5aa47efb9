"""Everything that is stored, scheduled or shown."""

__version__ = "0.2.0"
