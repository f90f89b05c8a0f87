"""Bagged LSTMs: Dao's curves on SST-5, the choice of vectors, and a bag in the default ensemble."""
