"""Everything that is stored, scheduled or shown."""

__version__ = "0.3.0"
