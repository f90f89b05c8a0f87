"""Recognising copies of a text without keeping the text."""

from hashlib import blake2b

import numpy as np

from ensemble.text.analyser import Analysis


def fingerprints(analysis: Analysis) -> np.ndarray:
    """A 64-bit hash of each text's tokens. Texts that differ only in case, links or the names that
    they mention look the same to a model, and so count as copies."""
    digests = [blake2b(row.tobytes(), digest_size=8).digest() for row in analysis.tokens.rows()]
    return np.frombuffer(b"".join(digests), "<u8")
