"""REST endpoints and export."""
