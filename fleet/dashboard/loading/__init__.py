"""Pages for loading studies and parallel groups."""
