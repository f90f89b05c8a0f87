"""What the user is told about one file: how it was read, and every row that gave no post."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

from ensemble.errors import InputError
from stream.inputs.files.findings import Findings

_LINES_IN_SUMMARY = 10
_MESSAGES_OF_A_KIND = 100
_LONGEST_VALUE = 60


class FileLog:
    """Passes messages on with the file's name, and counts what was left out."""

    def __init__(self, name: str, report: Callable[[str], None]) -> None:
        self.name = name
        self.findings = Findings()
        self._report = report
        self._noted: set[str] = set()
        self._counts: Counter[str] = Counter()
        self._lines: defaultdict[str, list[int]] = defaultdict(list)
        self._first_rejection = ""
        self.last_skipped_line = 0

    def about(self, name: str) -> "FileLog":
        """A log for another file, which reports to the same place."""
        return FileLog(name, self._report)

    def error(self, message: str) -> InputError:
        """The error that ends the reading of this file."""
        return InputError(f"{self.name}: {message}")

    def note(self, message: str, topic: str | None = None) -> None:
        """Say something, once for each topic."""
        if (topic or message) not in self._noted and len(self._noted) < _MESSAGES_OF_A_KIND:
            self._noted.add(topic or message)
            self._report(f"{self.name}: {message}")

    def skip(self, line: int, kind: str) -> None:
        """Count a row that is left out through no fault, such as a blank one."""
        self._counts[kind] += 1
        self.last_skipped_line = line
        if self._counts[kind] <= _LINES_IN_SUMMARY:
            self._lines[kind].append(line)

    def reject(self, line: int, kind: str, problem: str) -> None:
        """Count a row that cannot be used, and say why at once."""
        self.skip(line, kind)
        self._first_rejection = self._first_rejection or f"line {line}: {problem}"
        if self._counts[kind] <= _MESSAGES_OF_A_KIND:
            self._report(f"{self.name}: line {line} skipped: {problem}")
        else:
            self.note(f"further rows skipped as {kind} are only counted")

    def finish(self, posts: int, deletes: int) -> None:
        """Report the counts. Raises if rows were rejected and none could be used."""
        summary = f"read {counted(posts, 'post')}"
        if deletes:
            summary += f" and {counted(deletes, 'delete')}"
        if self._counts:
            kinds = "; ".join(map(self._describe, self._counts))
            summary += f", skipped {self._counts.total():,}: {kinds}"
        self._report(f"{self.name}: {summary}")
        if self._first_rejection and not posts and not deletes:
            raise self.error(f"no row could be used ({self._first_rejection}).")

    def _describe(self, kind: str) -> str:
        count, lines = self._counts[kind], self._lines[kind]
        listed = ", ".join(map(str, lines)) + (", ..." if count > len(lines) else "")
        return f"{count:,} {kind} ({'lines' if count > 1 else 'line'} {listed})"


def counted(count: int, noun: str) -> str:
    """Such as "1 post" or "2,000 posts"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(values: Iterable[str], most: int = 20) -> str:
    """Values from a file, fit to print: few, short, and with control characters escaped."""
    listed = list(values)
    shown = [
        repr(value if len(value) <= _LONGEST_VALUE else value[:_LONGEST_VALUE] + "...")
        for value in listed[:most]
    ]
    return ", ".join(shown) + (" and more" if len(listed) > most else "")
