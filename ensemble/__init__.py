"""Texts in, calibrated sentiment probabilities out."""
