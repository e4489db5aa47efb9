"""Fitting and evaluating the shipped models."""
