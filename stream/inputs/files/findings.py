"""What the reader made of a file, for a form in which the user can correct it."""

from collections.abc import Mapping, Sequence

import msgspec

from stream.inputs.files.options import DateOrder

_MOST_COLUMNS = 500


class Findings(msgspec.Struct):
    """Filled in as the file is read, so it holds something even if the file is then refused."""

    columns: dict[str, str] = {}
    """Each column's name, with what `ReadOptions` takes for it: that name, or its position."""
    roles: dict[str, list[str]] = {}
    """For each use, a column, then those that stand in for it."""
    network: str | None = None
    """Whose own format the records have. Such records have no columns to choose from."""
    sheets: list[str] = []
    sheet: str | None = None
    date_order: DateOrder | None = None
    """Only if the dates are written in a way that needs one."""
    has_short_ids: bool = False
    repeats: int = 0
    """Posts whose id came before."""
    labels: dict[str, str] = {}
    """The meaning of each value of the label's column. Empty where it is not known."""

    def add_table(self, names: Sequence[str], has_header: bool) -> None:
        for position, name in enumerate(names[:_MOST_COLUMNS], 1):
            is_named = has_header and name and not name.isdecimal()
            self.columns[name] = name if is_named else str(position)

    def add_columns(self, names: Sequence[str], roles: Mapping[str, list[int]]) -> None:
        """JSON records may each have other fields, so these add up."""
        if len(self.columns) < _MOST_COLUMNS or not self.roles:
            self.columns |= {it: it for it in names[:_MOST_COLUMNS] if it not in self.columns}
            for role, positions in roles.items():
                taken = self.roles.setdefault(role, [])
                taken += [names[at] for at in positions if names[at] not in taken]
