"""A model as a zip archive: `model.json`, and the arrays that it names by their SHA-256.

An adapted model's `model.json` holds its base's, byte for byte, and they share equal arrays. The
version is a hash of `model.json`, so it covers every array and does not depend on compression.
"""

import hashlib
import io
import zipfile
import zlib
from dataclasses import dataclass
from typing import Any, Literal

import msgspec
import numpy as np

from ensemble.arrays import require
from ensemble.errors import ModelFileError, NewerModelError
from ensemble.storage.contents import Contents

FORMAT = 1
LARGEST_UNPACKED = 1 << 30

_MANIFEST = "model.json"
_VERSION_DIGITS = 12
_NO_BASE = b"null"


class _ArrayName(msgspec.Struct):
    dtype: Literal["<f2", "<f4", "<f8", "<i4", "<i8", "<u4", "<u8", "|i1", "|u1"]
    shape: list[int]
    sha256: str


class _Header(msgspec.Struct):
    format: int


class _Manifest(_Header):
    contents: msgspec.Raw
    base: msgspec.Raw


@dataclass(frozen=True)
class Archive:
    """A model's contents, beside the exact bytes that its version is a hash of."""

    contents: Contents
    base: "Archive | None"
    manifest: bytes
    arrays: dict[str, bytes]

    @property
    def version(self) -> str:
        """A short id that derives from the content."""
        return hashlib.sha256(self.manifest).hexdigest()[:_VERSION_DIGITS]

    @classmethod
    def of(cls, contents: Contents, base: "Archive | None" = None) -> "Archive":
        """Seal a fitted model. It is read back at once, so that saving can change nothing."""
        arrays = dict(base.arrays) if base else {}

        def name(array: np.ndarray) -> dict[str, Any]:
            data = array.tobytes()
            digest = hashlib.sha256(data).hexdigest()
            arrays[digest] = data
            return {"dtype": array.dtype.str, "shape": array.shape, "sha256": digest}

        encoded = msgspec.Raw(msgspec.json.encode(contents, enc_hook=name))
        manifest = _Manifest(FORMAT, encoded, msgspec.Raw(base.manifest if base else _NO_BASE))
        return cls._decode(msgspec.json.encode(manifest), arrays)

    def to_bytes(self) -> bytes:
        """The file."""
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as file:
            for name, data in [(_MANIFEST, self.manifest), *sorted(self.arrays.items())]:
                file.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED, compresslevel=3)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes, source: str) -> "Archive":
        """Read and check a file. `source` names it in errors."""
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as file:
                size = sum(entry.file_size for entry in file.infolist())
                require(size <= LARGEST_UNPACKED, f"it unpacks to {size:,} bytes")
                manifest = file.read(_MANIFEST)
                found = msgspec.json.decode(manifest, type=_Header).format
                if found > FORMAT:
                    raise NewerModelError(
                        f"{source} has model format {found}, and this release reads up to "
                        f"{FORMAT}. Upgrade polarity-stream."
                    )
                arrays = {name: file.read(name) for name in file.namelist() if name != _MANIFEST}
            for name, array in arrays.items():
                require(hashlib.sha256(array).hexdigest() == name, "an array was altered")
            return cls._decode(manifest, arrays)
        except NewerModelError:
            raise
        # RuntimeError is how zipfile reports encryption and unknown compression.
        except (
            zipfile.BadZipFile,
            zlib.error,
            msgspec.MsgspecError,
            EOFError,
            KeyError,
            OSError,
            RuntimeError,
            ValueError,
        ) as error:
            raise ModelFileError(
                f"{source} is damaged, or is not a model file ({error}). Copy it again, or make "
                "one with `polarity train` or `polarity models export`."
            ) from None

    @classmethod
    def _decode(cls, manifest: bytes, available: dict[str, bytes]) -> "Archive":
        parts = msgspec.json.decode(manifest, type=_Manifest)
        base = None if bytes(parts.base) == _NO_BASE else cls._decode(bytes(parts.base), available)
        used = dict(base.arrays) if base else {}

        def fetch(_: type, reference: Any) -> np.ndarray:
            name = msgspec.convert(reference, _ArrayName)
            used[name.sha256] = available[name.sha256]
            return np.frombuffer(used[name.sha256], name.dtype).reshape(name.shape)

        contents = msgspec.json.decode(parts.contents, type=Contents, dec_hook=fetch)
        if base:
            require(base.base is None, "its base has a base")
            require(base.contents.classes == contents.classes, "its base has other classes")
            base.contents.mixture.check(len(contents.classes), contents.text)
        return cls(contents, base, manifest, used)
