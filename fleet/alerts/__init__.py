"""Alert states, limits, the outbox and email."""
