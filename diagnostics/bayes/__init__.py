"""From test reports to a ranking of faults, by a Bayesian network."""
