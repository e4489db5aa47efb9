"""What changed: marks of due analysis, the change feed, live notices and worker heartbeats."""
