"""The streaming product around the ensemble. Internal: its interface is the `polarity` command."""
