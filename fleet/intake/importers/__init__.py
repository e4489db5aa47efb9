"""Each kind of file: how it is previewed, stored and undone."""
