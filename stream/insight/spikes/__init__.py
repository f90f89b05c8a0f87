"""What alerts detect, as functions over a `PostStore`. docs/analysis.md has the method."""

from stream.insight.spikes.preview import Preview, would_have_fired

__all__ = ["Preview", "would_have_fired"]
