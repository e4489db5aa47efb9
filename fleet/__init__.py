"""Everything that is stored, scheduled or shown."""
