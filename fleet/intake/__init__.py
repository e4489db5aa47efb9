"""The one way in for data from any source."""
