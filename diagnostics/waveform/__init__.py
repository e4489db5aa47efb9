"""Naming the short circuit in a relay's recording."""
