"""Where a model's replies come from: a recording, a live model, or one after the other."""
