"""Static vectors for word pieces, and the small set that ships with the package."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ensemble.text.word_table import piece_keys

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

    def spell(self, pieces: Sequence[str]) -> np.ndarray:
        """For each piece of another vocabulary, the mean of the pieces here that spell it.

        They are taken longest first, as BERT does. A piece that cannot be spelt is zero.
        """
        rows = {piece: row for row, piece in enumerate(self.pieces)}
        spelt = np.zeros((len(pieces), self.vectors.shape[1]), np.float32)
        for position, piece in enumerate(pieces):
            parts, rest = [], piece
            while rest != "##":
                shortest = 3 if rest.startswith("##") else 1
                starts = (rest[:end] for end in range(len(rest), shortest - 1, -1))
                if (part := next((start for start in starts if start in rows), None)) is None:
                    break
                parts.append(rows[part])
                rest = "##" + rest[len(part) :]
            else:
                spelt[position] = self.vectors[parts].mean(axis=0) if parts else 0
        return spelt

    @classmethod
    def load(cls, path: Path) -> "PieceVectors":
        """Read what `save` wrote."""
        with np.load(path) as saved:
            pieces = saved["pieces"].tobytes().decode().split("\n")
            return cls(pieces, saved["levels"].astype(np.float32) * saved["step"])

    def save(self, path: Path) -> None:
        """Write the vectors as `to_levels` rounds them."""
        levels, step = to_levels(self.vectors)
        names = np.frombuffer("\n".join(self.pieces).encode(), np.uint8)
        np.savez_compressed(path, pieces=names, levels=levels, step=step)


def to_levels(vectors: np.ndarray) -> tuple[np.ndarray, np.floating]:
    """Vectors in whole steps of a quarter of their spread, which compress well, and that step."""
    step = vectors.std() / 4
    return np.round(vectors / (step or 1)).clip(-127, 127).astype(np.int8), step


def principal_components(vectors: np.ndarray, most_dimensions: int) -> np.ndarray:
    """The vectors less their mean, along the directions in which they vary most."""
    if not len(vectors):
        return vectors[:, :most_dimensions]
    centred = vectors - vectors.mean(axis=0)
    if vectors.shape[1] <= most_dimensions:
        return centred
    directions = np.linalg.eigh(centred.T @ centred).eigenvectors
    return centred @ directions[:, : -most_dimensions - 1 : -1]


@cache
def bundled_vectors() -> PieceVectors:
    """The input embeddings of all-MiniLM-L6-v2, reduced; see the starter's model card."""
    return PieceVectors.load(BUNDLED_VECTORS)
