"""Test reports and inspection outcomes."""
