"""Static vectors for word pieces, and the small set that ships with the package."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ensemble.text.wordbook import piece_keys

BUNDLED_VECTORS = Path(__file__).with_name("vectors.npz")


class PieceVectors(NamedTuple):
    """Word pieces from common to rare, and a vector for each: (pieces, dimensions)."""

    pieces: list[str]
    vectors: np.ndarray

    def for_keys(self, keys: np.ndarray) -> np.ndarray:
        """The vectors of a model's pieces, which need not be these. Unknown ones are zero."""
        rows = {key: row for row, key in enumerate(piece_keys(self.pieces).tolist())}
        padded = np.vstack([self.vectors, np.zeros_like(self.vectors[:1])])
        return padded[[rows.get(key, -1) for key in keys.tolist()]]

    def save(self, path: Path) -> None:
        """Write the vectors in steps of a quarter of their spread, which compresses well."""
        step = self.vectors.std() / 4
        levels = np.round(self.vectors / step).clip(-127, 127).astype(np.int8)
        names = np.frombuffer("\n".join(self.pieces).encode(), np.uint8)
        np.savez_compressed(path, pieces=names, levels=levels, step=step)


@cache
def bundled_vectors() -> PieceVectors:
    """The input embeddings of all-MiniLM-L6-v2, reduced; see the starter's model card."""
    with np.load(BUNDLED_VECTORS) as saved:
        pieces = saved["pieces"].tobytes().decode().split("\n")
        return PieceVectors(pieces, saved["levels"].astype(np.float32) * saved["step"])
