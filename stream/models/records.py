"""What the `models` topic holds. It is compacted, so each key stands for its latest value.

| key                     | value                                                    |
|-------------------------|----------------------------------------------------------|
| `chunk/<sha256>/<n>`    | a slice of a model file, or of an encoder                |
| `manifest/<version>`    | `Manifest`, written after its chunks                     |
| `current`, `hold`       | `Pointer`. Only an operator writes `hold`, and it wins   |
| `decision/<time>`       | `GateDecision`                                           |
| `attempt`               | `Attempt`                                                |
| `status`                | `TrainerStatus`                                          |
| `restoring`             | any value, while a restore is filling the topics         |

Every JSON value carries `format`. Readers ignore keys and fields that they do not know, so the
number rises only when the meaning of an existing one changes, and only for the records that this
touches. Format 2 is a manifest whose model file leaves its encoders out. They are files of their
own, which every version that has them shares.
"""

from datetime import UTC, datetime, timedelta
from typing import Any, Literal, TypeVar, get_args

import msgspec

from ensemble.effort import Effort
from stream.inputs.times import spell_time

FIRST_FORMAT, ENCODERS_APART = 1, 2
FORMAT = ENCODERS_APART
"""The newest that this release reads."""

STARTER = "starter"
"""In a pointer, the model that ships with the package. It is never published."""

CHUNK_BYTES = 512 * 1024  # Half of what a broker accepts by default.
MAX_MODEL_BYTES = 256 * 1024 * 1024
# Of all a model's encoders. With the rest, that is the most that an exported file may hold.
MAX_ENCODER_BYTES = 768 * 1024 * 1024

CHUNK, MANIFEST, DECISION = "chunk/", "manifest/", "decision/"
CURRENT, HOLD, ATTEMPT, STATUS = "current", "hold", "attempt", "status"
RESTORING = "restoring"

FailureReason = Literal["corrupt", "partial", "oversize", "newer_format"]
FAILURE_REASONS: tuple[FailureReason, ...] = get_args(FailureReason)


class UnusableModelError(Exception):
    """A published model, or a record about it, cannot be used."""

    def __init__(self, reason: FailureReason, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class Versioned(msgspec.Struct, kw_only=True, frozen=True):
    """The part that every release can read."""

    format: int = FIRST_FORMAT


class StoredFile(msgspec.Struct, kw_only=True, frozen=True):
    """Bytes that the topic holds as chunks."""

    sha256: str
    size: int
    chunks: int


class LearntLabels(msgspec.Struct, kw_only=True, frozen=True):
    """The labels that the trainer fitted a model on, so that it can tell when they are withdrawn.

    `topic` is the id of `labeled`, and `oldest` their first offset in each of its partitions.
    `fingerprints` has four bytes for each. The last `multilingual` of them taught that branch.
    """

    topic: str
    oldest: dict[int, int]
    fingerprints: bytes
    multilingual: int = 0


class Manifest(Versioned, kw_only=True, frozen=True):
    """One published model.

    `description` is `Model.describe()` at the effort `fast`. One with encoders has `full` too.
    """

    version: str
    sha256: str
    size: int
    chunks: int
    published_at: str
    published_by: str
    description: dict[str, Any]
    full: dict[str, Any] | None = None
    encoders: tuple[StoredFile, ...] = ()
    labels: LearntLabels | None = None

    @property
    def model_file(self) -> StoredFile:
        return StoredFile(sha256=self.sha256, size=self.size, chunks=self.chunks)

    @property
    def hashes(self) -> set[str]:
        """Those of all the files that it needs."""
        return {self.sha256, *(encoder.sha256 for encoder in self.encoders)}

    def described_at(self, effort: Effort) -> dict[str, Any]:
        return self.full if self.full and effort == "full" else self.description


class Pointer(Versioned, kw_only=True, frozen=True):
    """Names a version or `STARTER`. `earlier` lists those that it replaced, latest first."""

    version: str
    at: str
    earlier: tuple[str, ...] = ()


class GateDecision(Versioned, kw_only=True, frozen=True):
    """Why a challenger was promoted or refused. `figures` holds the rest of the gate's verdict.

    `new_starter` names the challenger's base, where the champion rests on a retired starter.
    One that is `held_back` won on labels that contradict the champion, and is not `promoted`.
    For a refit, `withdrawn` counts the champion's labels that were taken back or corrected.
    """

    at: str
    promoted: bool
    reason: str
    champion: str
    challenger: str | None
    seconds: float
    figures: dict[str, Any]
    new_starter: str | None = None
    held_back: bool = False
    withdrawn: int = 0


class Attempt(Versioned, kw_only=True, frozen=True):
    """The labels that the gate last judged: all below these offsets, for this base model.

    `topic` is the id of `labeled`, and `labels` how many it held. Released trainers wrote neither.
    """

    base: str
    offsets: dict[int, int]
    digest: str
    topic: str | None = None
    labels: int | None = None


class LanguageAccuracy(msgspec.Struct, frozen=True):
    """Live accuracy on the labels in one language."""

    labels: int
    accuracy: float


class BranchStatus(msgspec.Struct, kw_only=True, frozen=True):
    """A branch's share of `TrainerStatus`. `needs` says what it lacks for a fit, if anything."""

    live_labels: int
    live_accuracy: float | None
    random_needed: int
    needs: str


class TrainerStatus(Versioned, kw_only=True, frozen=True):
    """What the active trainer is doing. It writes one at least every `STATUS_HEARTBEAT` seconds.

    `state` is `collecting` (it needs `labels_needed` more), `scheduled` (for `next_fit_at`),
    `fitting`, `waiting` (the gate needs other labels) or `failed`; `detail` says so in a sentence.
    `held_back` is a version that waits for `accept`, and `outdated` the current one, if it has
    learnt labels that were since withdrawn. `warning` explains either.

    Live accuracy is that of `live_model`. `invented_labels` are those of the demo's posts.
    Whatever the state, the gate cannot judge without `random_needed` more random picks, nor fit
    without more labels of the `scarce_classes`. Released trainers wrote none of these four.

    `languages` has each that live labels are in. For a model that routes, `branches` has each that
    labels have come for, and `random_needed` is the less of theirs.
    """

    at: str
    state: str
    detail: str
    labels: int
    new_labels: int
    labels_needed: int
    next_fit_at: str
    live_labels: int = 0
    live_accuracy: float | None = None
    member_accuracy: dict[str, float] = {}
    checked: dict[int, int] = {}  # Bad labels below these offsets are in `dead` already.
    topic: str | None = None  # The id of the `labeled` topic that those offsets are in.
    held_back: str | None = None
    outdated: str | None = None
    warning: str = ""
    live_model: str | None = None
    invented_labels: int = 0
    random_needed: int | None = None
    scarce_classes: tuple[str, ...] = ()
    languages: dict[str, LanguageAccuracy] = {}
    branches: dict[str, BranchStatus] = {}

    def is_stale(self) -> bool:
        """Whether the trainer has missed enough heartbeats to be thought gone."""
        return seconds_since(self.at) > 3 * STATUS_HEARTBEAT


STATUS_HEARTBEAT = 60

R = TypeVar("R", bound=Versioned)


def decode(value: bytes, kind: type[R]) -> R:
    """Read a JSON record, or raise `UnusableModelError`."""
    try:
        found = msgspec.json.decode(value, type=Versioned).format
        if found > FORMAT:
            raise UnusableModelError(
                "newer_format",
                f"its record has format {found} and this release reads {FORMAT}; "
                "upgrade polarity-stream",
            )
        return msgspec.json.decode(value, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise UnusableModelError("corrupt", f"its record is damaged ({error})") from None


def time_in(seconds: float = 0) -> str:
    """The time so many seconds from now, as records spell it."""
    return spell_time(datetime.now(UTC) + timedelta(seconds=seconds), "milliseconds")


def seconds_since(time: str) -> float:
    return (datetime.now(UTC) - datetime.fromisoformat(time)).total_seconds()


def chunk_key(sha256: str, index: int) -> str:
    """Chunks are named by content, so two publishers can never mix their slices."""
    return f"{CHUNK}{sha256}/{index}"


def file_of(chunk: str) -> str:
    """The hash in a chunk's key."""
    return chunk.removeprefix(CHUNK).partition("/")[0]
