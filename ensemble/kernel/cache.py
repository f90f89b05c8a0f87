"""Compiled kernels on disk: a file for each, named by its key, and never changed once written.

These files are machine code, so one is loaded only if no other user could have written it.
"""

import hashlib
import logging
import os
import pickle
import stat
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core import config, serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys

from ensemble.kernel.cache_key import cache_key

KEEP_UNUSED_DAYS = 30

_log = logging.getLogger(__name__)
_NAME = "polarity-kernels"
_CHECKSUM_BYTES = 32
_REMEDY = "Set NUMBA_CACHE_DIR to a folder that only you can write."


class KernelCache(NullCache):
    """What numba asks before it compiles a kernel, and tells afterwards."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, sig: Any, target_context: Any) -> CompileResult | None:
        # Compiled code needs numba's runtime, but not the many modules that `refresh` imports.
        rtsys.initialize(target_context)
        name = self._file_name(sig, target_context.codegen())
        for folder in _folders():
            if payload := _read(folder / name):
                return CompileResult._rebuild(target_context, *pickle.loads(payload))
        _start_compiling()
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        # Dynamic globals are addresses in this process.
        if (folder := _start_compiling()) and not cres.library.has_dynamic_globals:
            _write(folder / self._file_name(sig, cres.codegen), serialize.dumps(cres._reduce()))

    def _file_name(self, argument_types: Any, codegen: Any) -> str:
        key = cache_key(self._function, argument_types, codegen.magic_tuple())
        return f"{self._function.__name__}-{key[:32]}.kernel"


@cache
def _folders() -> list[Path]:
    """Where the cache may be, best first."""
    return [*_lasting_folders(), *_temporary_folders()]


def _lasting_folders() -> list[Path]:
    if chosen := vars(config)["CACHE_DIR"]:
        return [Path(chosen, _NAME).absolute()]
    folders = [Path(__file__).parents[1] / "__pycache__" / _NAME]
    with suppress(RuntimeError):  # The user has no home.
        folders.append(Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", _NAME))
    return folders


def _temporary_folders() -> list[Path]:
    try:
        return [Path(tempfile.gettempdir(), f"{_NAME}-{_user()}")]
    except FileNotFoundError:  # None of the usual ones can be written.
        return []


@cache
def _start_compiling() -> Path | None:
    """Say why there is a wait, and choose the folder for the results. Once in a process."""
    lasting = _lasting_folders()
    # Other users may load what root compiled beside the package.
    folder = next((f for f in _folders() if _prepare(f, 0o755 if f in lasting else 0o700)), None)
    compiling = "Compiling for this processor, which takes some seconds."
    extra = {"folder": folder and str(folder)}
    if folder in lasting:
        _log.info("%s Later runs skip this.", compiling, extra=extra)
    else:
        _log.warning(
            "%s The result cannot be kept in %s (read-only, or open to other users), so %s. %s",
            compiling,
            " or ".join(map(str, lasting)),
            f"it goes to {folder}, which may not last" if folder else "every run will compile",
            _REMEDY,
            extra=extra,
        )
    if folder:
        _remove_unused(folder)
    return folder


def _prepare(folder: Path, mode: int) -> bool:
    """Make the folder, and tell whether it is safe and writable."""
    try:
        folder.mkdir(mode, parents=True, exist_ok=True)
        if not _is_protected(folder.lstat()):
            return False
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def _read(path: Path) -> bytes | None:
    """What was written, unless the file is missing, damaged or not to be trusted."""
    try:
        if not _is_protected(path.parent.lstat()):
            return None
        with path.open("rb") as file:
            # The open file is checked too, in case the folder was swapped in between.
            data = file.read() if _is_protected(os.fstat(file.fileno())) else b""
    except OSError:
        return None
    checksum, payload = data[:_CHECKSUM_BYTES], data[_CHECKSUM_BYTES:]
    if checksum != _checksum(path, payload):
        return None
    with suppress(OSError):
        os.utime(path)  # for `_remove_unused`
    return payload


def _write(path: Path, payload: bytes) -> None:
    """Replace the file in one step, so that processes which compile at once need no lock."""
    partial = path.with_suffix(f".{os.urandom(8).hex()}.kernel")
    try:
        partial.touch(0o644, exist_ok=False)
        partial.write_bytes(_checksum(path, payload) + payload)
        partial.replace(path)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        _report_failed_write(path.parent, error.strerror)


@cache
def _report_failed_write(folder: Path, reason: str) -> None:
    _log.warning("Cannot keep compiled code in %s: %s. %s", folder, reason, _REMEDY)


def _remove_unused(folder: Path) -> None:
    """Other installs may share the folder, so age is the only sign that a file is obsolete."""
    oldest = time.time() - KEEP_UNUSED_DAYS * 86_400
    for path in folder.glob("*.kernel"):
        with suppress(OSError):
            if path.stat().st_mtime < oldest:
                path.unlink()


def _checksum(path: Path, payload: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + payload).digest()


def _is_protected(status: os.stat_result) -> bool:
    """Whether only this user and root can write it. Windows keeps no such bits."""
    is_shared = stat.S_ISLNK(status.st_mode) or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    return os.name == "nt" or (status.st_uid in (0, _user()) and not is_shared)


def _user() -> int:
    return 0 if os.name == "nt" else os.geteuid()
