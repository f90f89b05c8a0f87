"""The model file: arrays and JSON, with no pickle."""
