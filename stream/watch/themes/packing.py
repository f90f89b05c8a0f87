"""Meanings as records hold them: half-precision floats, which JSON writes in base 64."""

from collections.abc import Iterable
from typing import Annotated

import msgspec
import numpy as np

from ensemble.meaning.clusters import Clusters
from ensemble.meaning.vectors import DIMENSIONS

_HALF = np.dtype("<f2")
_BYTES = DIMENSIONS * _HALF.itemsize

PackedMeaning = Annotated[bytes, msgspec.Meta(min_length=_BYTES, max_length=_BYTES)]


def pack(vector: np.ndarray) -> bytes:
    return vector.astype(_HALF).tobytes()


def unpack(packed: Iterable[bytes]) -> np.ndarray:
    """(vectors, dimensions). Any client could have written them, so they are made finite."""
    vectors = np.frombuffer(b"".join(packed), _HALF).reshape(-1, DIMENSIONS)
    return np.nan_to_num(vectors.astype(np.float32), posinf=0, neginf=0)


class PackedClusters(msgspec.Struct, frozen=True):
    """The fields of `Clusters`."""

    origin: PackedMeaning
    centres: tuple[PackedMeaning, ...]
    floors: tuple[float, ...]

    def __post_init__(self) -> None:
        if not 0 < len(self.centres) == len(self.floors):
            raise ValueError("each cluster needs a centre and a floor")

    @classmethod
    def of(cls, clusters: Clusters) -> "PackedClusters":
        floors = tuple(round(each, 3) for each in clusters.floors.tolist())
        return cls(pack(clusters.origin), tuple(map(pack, clusters.centres)), floors)

    def unpacked(self) -> Clusters:
        return Clusters(unpack([self.origin])[0], unpack(self.centres), np.array(self.floors))
