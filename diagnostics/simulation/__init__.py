"""Physical simulators, for training, tests and the demo."""
