"""Making the bundled word-piece vectors from all-MiniLM-L6-v2."""

import numpy as np

from ensemble.text.encoder import input_embeddings
from ensemble.text.vectors import PieceVectors

_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_DIMENSIONS = 128


def build_vectors() -> PieceVectors:
    """The encoder's input embeddings, reduced to their principal components. No label is used."""
    pieces, vectors = input_embeddings(_ENCODER)
    # BERT lists special tokens, then single characters, then words from "the" down by frequency.
    # Single characters of other scripts would cost space and carry no English sentiment.
    common = pieces.index("the")
    characters = [row for row in range(common) if len(pieces[row]) == 1 and pieces[row].isascii()]
    words = [row for row in range(common, len(pieces)) if pieces[row].isascii()]
    rows = characters + words
    centred = vectors[rows] - vectors[rows].mean(axis=0)
    reduced = centred @ np.linalg.eigh(centred.T @ centred).eigenvectors[:, : -_DIMENSIONS - 1 : -1]
    typical_length = np.sqrt((reduced**2).sum(axis=1).mean())
    return PieceVectors([pieces[row] for row in rows], reduced / typical_length)
