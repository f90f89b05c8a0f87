"""What texts are about, as opposed to how they feel: their vectors, themes and clusters."""
