"""Cases, the sampling schedule, the weekly review and the track record."""
