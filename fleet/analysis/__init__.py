"""Background tasks: load a unit's data, call the diagnostics, store what they find."""
