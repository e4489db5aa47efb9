"""Fault recordings."""
