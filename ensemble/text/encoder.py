"""Word-piece vectors from a BERT-style encoder on Hugging Face."""

from pathlib import Path

import numpy as np

from ensemble.errors import InputError, MissingExtraError
from ensemble.text.vectors import PieceVectors


def input_embeddings(name: str) -> PieceVectors:
    """The vocabulary and input embeddings of a model, by its name on the hub or its folder."""
    try:
        from huggingface_hub import hf_hub_download
        from safetensors import safe_open
    except ImportError:
        raise MissingExtraError("Reading an encoder's embeddings", "hub") from None

    def fetch(file: str) -> Path:
        return Path(name, file) if Path(name).is_dir() else Path(hf_hub_download(name, file))

    try:
        pieces = fetch("vocab.txt").read_text("utf-8").removesuffix("\n").split("\n")
        with safe_open(fetch("model.safetensors"), "np") as weights:
            names = weights.keys()
            table = next(key for key in names if key.endswith("word_embeddings.weight"))
            return PieceVectors(pieces, weights.get_tensor(table).astype(np.float32))
    except (OSError, ValueError, StopIteration) as error:
        raise InputError(
            f"Cannot read embeddings from {name}: {error}. Name a BERT-style model that has "
            "vocab.txt and model.safetensors."
        ) from None
