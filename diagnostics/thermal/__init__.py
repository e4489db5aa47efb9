"""Temperatures, ageing and loading of a transformer, and the causes of its overheating."""
