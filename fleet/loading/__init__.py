"""How much load units can carry: their fitted thermal models, headroom, studies and parallel groups."""
