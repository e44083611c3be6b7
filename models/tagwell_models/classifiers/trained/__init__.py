"""The serving side of trained models. The trainers score held-out rows with this same code."""
