"""Substations, transformers, sensors and limits."""
