"""Fault recordings: COMTRADE (IEEE C37.111-1991, -1999 and -2013) and plain tables of samples."""
