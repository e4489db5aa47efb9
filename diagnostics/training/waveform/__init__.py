"""Training and evaluating the waveform network."""
