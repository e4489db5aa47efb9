"""Dissolved gas analysis: laboratory samples and online monitors."""
