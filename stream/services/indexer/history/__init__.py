"""Brings stored posts up to date with the brands, themes and model, in the background.

`upkeep` records each change in a `plan` and queues the posts. A `worker` process takes them through
the `steps`. All that is done or still to do is in the store, so either may be killed.
"""
