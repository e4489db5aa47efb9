"""Each unit's own thermal model: the loading guide's equations, with constants fitted to its readings."""
