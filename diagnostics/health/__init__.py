"""Health scores and failure probabilities."""
