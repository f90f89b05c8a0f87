"""Telling people's labels from the demo's, which a model wrote."""

BY_A_MODEL = "a model"
"""As a label's `by`, which the page and exports show. Such a label checks no figure."""
