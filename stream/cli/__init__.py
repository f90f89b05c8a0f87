"""The `polarity` command."""
