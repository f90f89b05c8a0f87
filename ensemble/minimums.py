"""The labels that adapting needs. A trainer counts them without importing scikit-learn."""

FEWEST_OF_A_CLASS = 3

FEWEST_NEW_SAMPLED = 45
"""Distinct texts, picked at random and new to the champion. A third of them judge."""
