"""Transformer diagnostics: arrays in, typed results out."""
