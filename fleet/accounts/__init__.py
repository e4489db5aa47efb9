"""People, roles, tokens and the audit log."""
