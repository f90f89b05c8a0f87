"""The compiled scorer that a fitted ensemble turns into."""
