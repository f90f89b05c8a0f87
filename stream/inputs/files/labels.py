"""What a file's labels mean."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

from ensemble.errors import InputError
from stream.inputs.files.column_names import names_stars
from stream.inputs.files.label_spellings import (
    DROP,
    NUMBERS,
    SCALES,
    STARS,
    Scale,
    label_key,
    parse_label_map,
    spelled_label,
)
from stream.inputs.files.log import FileLog, quoted
from stream.inputs.files.lookahead import look_ahead
from stream.inputs.files.options import ReadOptions
from stream.inputs.files.rows import Row
from stream.inputs.payloads.records import with_label

_MOST_UNKNOWN_VALUES = 25
_WHERE_LABELS_GO = (
    "Name their column with --label-column or their file with --label-file, or give one file for "
    "each class, named like positive.txt"
)


class NoLabelsError(InputError):
    """Labels were asked for, and a file has posts but not one label."""


def with_labels(
    rows: Iterator[Row], options: ReadOptions, live: bool, log: FileLog
) -> Iterator[Row]:
    """Make each post a Labeled one.

    A file's labels are all read first: what "1" means depends on which other numbers occur, and
    an unknown label should stop the command early. On a pipe, only numeric labels wait for that.
    """
    meanings = _LabelMeanings(parse_label_map(options.label_map), log)
    if not live:
        rows = meanings.survey(rows)
        if meanings.posts and not meanings.first_lines:
            raise NoLabelsError(f"{log.name}: no labels found. {_WHERE_LABELS_GO}.")
    counts: Counter[str] = Counter()
    while (row := next(rows, None)) is not None:
        key = meanings.key(row.label)
        if key and key not in meanings.labels:
            rows = meanings.survey(chain([row], rows), until_first_word=True)
        elif row.deleted or (not key and options.keep_unlabeled):
            yield row
        elif not key:
            log.reject(row.line, "unlabelled", "no label")
        elif (label := meanings.labels[key]) != DROP:
            counts[label] += 1
            row.post = with_label(row.post, label, row.details)
            yield row
        elif options.keep_unlabeled:
            yield row
        else:
            log.skip(row.line, "dropped by --label-map")
    if counts:
        log.note("labels: " + ", ".join(f"{counts[name]:,} {name}" for name in sorted(counts)))


class _LabelMeanings:
    """The label for each value met so far."""

    def __init__(self, mapping: dict[str, str], log: FileLog) -> None:
        self._mapping = mapping
        self._log = log
        self._column = ""
        self.posts = 0
        self.first_lines: dict[str, int] = {}
        self.labels: dict[str, str] = {}
        self.key = lru_cache(maxsize=256)(self._key)

    def survey(self, rows: Iterator[Row], until_first_word: bool = False) -> Iterator[Row]:
        """Learn the values in these rows, and give the rows back."""

        def settled(row: Row) -> bool:
            self.posts += not row.deleted
            key = self.key(row.label)
            if not key or key in self.first_lines:
                return False
            self.first_lines[key] = row.line
            self._column = row.label_column
            if until_first_word and not self._unmapped_numbers():
                return True
            return len(self._unknown()) >= _MOST_UNKNOWN_VALUES

        rows = look_ahead(rows, settled)
        self._interpret()
        return rows

    def _key(self, value: str) -> str:
        # "N/A" counts as missing, unless the map gives it a meaning.
        plain = value.strip().casefold()
        return label_key(value) or (plain if plain in self._mapping else "")

    def _unmapped_numbers(self) -> list[str]:
        return sorted(self.first_lines.keys() & NUMBERS - self._mapping.keys(), key=int)

    def _unknown(self) -> list[str]:
        return [
            key
            for key in self.first_lines
            if not (key in self._mapping or key in NUMBERS or spelled_label(key))
        ]

    def _interpret(self) -> None:
        where = f" in {quoted([self._column])}" if self._column else ""
        found = self._log.findings.labels
        for key in self.first_lines:
            found.setdefault(key, self._mapping.get(key) or spelled_label(key) or "")
        if unknown := self._unknown():
            raise self._log.error(
                f"unknown labels{where}: {quoted(unknown)} (first on line "
                f"{self.first_lines[unknown[0]]}). Say what each means, such as --label-map "
                f"{quoted([unknown[0] + '=neutral'])}, or leave its rows out with ={DROP}. "
                "--label-column names another column."
            )
        scale = self._scale(where) if self._unmapped_numbers() else None
        new = {
            key: self._mapping.get(key)
            or spelled_label(key)
            or (scale.labels[key] if scale else "")
            for key in sorted(self.first_lines.keys() - self.labels.keys())
        }
        self.labels |= new
        found |= new
        if told := [f"{key}={label}" for key, label in new.items() if key != label]:
            how = f" as {scale.name}" if scale else ""
            self._log.note(f"reading labels{how}: {', '.join(told)}; --label-map changes that")

    def _scale(self, where: str) -> Scale:
        wanted = self._unmapped_numbers()
        seen = self.first_lines.keys() & NUMBERS
        kept = {key for key in seen if self._mapping.get(key) != DROP}
        # A dropped value may be a step of the scale (3 stars), or foreign to it (-1 for "unsure").
        for numbers in (seen, kept):
            fitting = [scale for scale in SCALES if scale.needs <= numbers <= scale.labels.keys()]
            if STARS in fitting and names_stars(self._column):
                return STARS
            fitting = [scale for scale in fitting if numbers == scale.labels.keys()] or fitting
            readings = {tuple(scale.labels[key] for key in wanted) for scale in fitting}
            if len(readings) == 1 and self._agrees(fitting[0]):
                return fitting[0]
        example = ",".join(f"{key}=LABEL" for key in wanted)
        raise self._log.error(
            f"the labels{where} are {', '.join(sorted(seen, key=int))}, which is ambiguous. Say "
            f"what they mean with --label-map={example}, where LABEL is negative, neutral, "
            f"positive or {DROP}."
        )

    def _agrees(self, scale: Scale) -> bool:
        """False if --label-map reverses the scale, which leaves the unmapped numbers in doubt."""
        return not any(
            {label.removeprefix("very_"), scale.labels[key].removeprefix("very_")}
            == {"negative", "positive"}
            for key, label in self._mapping.items()
            if key in scale.labels
        )
