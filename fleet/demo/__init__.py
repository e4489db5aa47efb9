"""A simulated fleet, fed through the normal intake."""
