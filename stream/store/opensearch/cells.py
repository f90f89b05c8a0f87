"""Sums as arrays of cells, and the scripts by which OpenSearch makes them from its posts.

One pass gives every step, brand and side. Nested aggregations would need a document for each
mention, and would pass OpenSearch's limit on buckets with a few hundred brands.
"""

from typing import Any, NamedTuple

import numpy as np

from stream.store.opensearch.documents import Json
from stream.store.opensearch.entries import BRAND_SHIFT, KEY_BITS, NET_BITS, WHOSE, WHOSE_SHIFT
from stream.store.posts import SIDES, PostQuery

CELL = np.dtype(
    [
        *((name, "<u4") for name in ("step", "group", "kind")),
        ("posts", "<i4"),
        *((name, "<f8") for name in ("net", "squares")),
    ]
)
"""`group` is a position in a list that goes with the cells, and `kind` is that of a verdict."""

NO_CELLS = np.zeros(0, CELL)
ANY_BRAND = range(2**27)

_START = "state.asked = params.asked.stream().mapToLong(n -> n).toArray();"
_START += "state.groups = new LinkedHashMap(); state.found = new HashMap();"

_EACH_VERDICT = f"""
long[] asked = state.asked;
long key = doc['key'].value;
long group = 0;
if (params.group != null) {{
  def value = doc[params.group].value;
  def number = state.groups.get(value);
  if (number == null) {{ number = state.groups.size(); state.groups.put(value, number); }}
  group = (int) number;
}}
Map found = state.found;
def verdicts = doc['verdicts'];
for (int at = verdicts.size() - 1; at >= 0; at--) {{
  long verdict = verdicts.get(at);
  long kind = verdict >>> {NET_BITS}, brand = kind >>> {BRAND_SHIFT};
  if (brand < asked[0] || brand >= asked[1] || (kind >>> {WHOSE_SHIFT} & 3) == asked[2]
      || (asked[3] >= 0 && (kind & 3) != asked[3])) {{ continue; }}
  %s
}}
"""

_ADD = f"""
long step = ((key >>> {KEY_BITS}) - asked[4]) / asked[5];
long slot = (step << 32 | group) * {0x61C8864680B583EB}L + kind;
double[] cell = (double[]) found.get(slot);
if (cell == null) {{ cell = new double[] {{step, group, kind, 0, 0, 0}}; found.put(slot, cell); }}
double net = Float.intBitsToFloat((int) verdict);
cell[3] += 1; cell[4] += net; cell[5] += net * net;
"""

_KEEP_EARLIEST = f"""
long text = doc[params.text].value;
long slot = text + (brand << 32 | group) * {0x61C8864680B583EB}L;
long[] row = (long[]) found.get(slot);
if (row == null || key < row[0]) {{
  long reach = 0;
  if (params.with_authors) {{ reach = doc['reach'].value; }}
  long author = params.with_authors && doc['author'].size() > 0 ? doc['author'].value : 0;
  found.put(slot, new long[] {{key, text, group, verdict, author, reach}});
}}
"""

ROW = np.dtype([(name, "<i8") for name in ("key", "text", "group", "verdict", "author", "reach")])
"""A post's verdict, as `earliest` gives it."""


class Choice(NamedTuple):
    """Which of a post's verdicts count. `unheard` is an index into `WHOSE`; -1 leaves none out."""

    brands: range = ANY_BRAND
    unheard: int = -1
    side: int = -1

    @classmethod
    def of(cls, query: PostQuery, brands: range) -> "Choice":
        unheard = WHOSE.index("model" if query.labels == "corrected" else "corrected")
        return cls(brands, unheard, SIDES.index(query.side) if query.side else -1)

    def among(self, cells: np.ndarray) -> np.ndarray:
        kinds = cells["kind"]
        lowest, end = self.brands.start << BRAND_SHIFT, self.brands.stop << BRAND_SHIFT
        chosen = (kinds >= lowest) & (kinds < end) & (kinds >> WHOSE_SHIFT & 3 != self.unheard)
        return np.asarray(chosen if self.side < 0 else chosen & (kinds & 3 == self.side))


class Part(NamedTuple):
    """Cells or rows, and the values that their groups stand for."""

    cells: np.ndarray
    groups: list[Any]


def sums(choice: Choice, start: int, step: int, group: str | None = None) -> Json:
    """An aggregation, to be read by `parts`. `group` is a field that has one value."""
    return _scripted(_ADD, choice, [start, step], group=group)


def earliest(choice: Choice, text: str, group: str | None, with_authors: bool = False) -> Json:
    """An aggregation for each shard's earliest post with each value of the field `text`."""
    return _scripted(_KEEP_EARLIEST, choice, [], group=group, text=text, with_authors=with_authors)


def values_of(*fields: str) -> Json:
    """An aggregation for all the values of these fields, to be read by `values`."""
    each = "for (def field : params.fields) { state.found.addAll(doc[field]); }"
    scripts = "state.found = new HashSet();", each, "new ArrayList(state.found)"
    return _aggregation(*scripts, {"fields": fields})


def values(answer: Json, name: str) -> set[Any]:
    return {value for shard in _shards(answer, name) for value in shard}


def parts(answer: Json, name: str, shape: np.dtype = CELL) -> list[Part]:
    return [
        Part(np.array(list(map(tuple, shard["found"])), shape), shard["groups"])
        for shard in _shards(answer, name)
        if shard["found"]
    ]


def joined(several: list[Part], shape: np.dtype = CELL) -> Part:
    """With one list of groups."""
    numbers: dict[Any, int] = {}
    arrays = [np.zeros(0, shape)]
    for cells, groups in several:
        arrays.append(cells := cells.copy())
        if groups:
            renumbered = [numbers.setdefault(value, len(numbers)) for value in groups]
            cells["group"] = np.array(renumbered)[cells["group"]]
    return Part(np.concatenate(arrays), list(numbers))


def merged(cells: np.ndarray) -> np.ndarray:
    """One cell for each step, group and kind that has posts."""
    if not len(cells):
        return cells
    cells = cells[np.lexsort((cells["kind"], cells["group"], cells["step"]))]
    place = cells[["step", "group", "kind"]]
    starts = np.flatnonzero(np.r_[True, place[1:] != place[:-1]])
    result = cells[starts]
    for amount in ("posts", "net", "squares"):
        result[amount] = np.add.reduceat(cells[amount], starts)
    return np.asarray(result[result["posts"] != 0])


def of_verdicts(verdicts: Any) -> np.ndarray:
    """A cell for each."""
    packed = np.asarray(verdicts, np.int64)
    cells = np.zeros(len(packed), CELL)
    net = packed.astype(np.uint32).view(np.float32).astype(float)
    cells["kind"], cells["posts"] = packed >> NET_BITS, 1
    cells["net"], cells["squares"] = net, net**2
    return cells


def _scripted(action: str, choice: Choice, numbers: list[int], **parameters: Any) -> Json:
    asked = [choice.brands.start, choice.brands.stop, choice.unheard, choice.side, *numbers]
    give = "['groups': new ArrayList(state.groups.keySet()), "
    give += "'found': new ArrayList(state.found.values())]"
    given = {name: value for name, value in parameters.items() if value is not None}
    return _aggregation(_START, _EACH_VERDICT % action, give, {"asked": asked, **given})


def _aggregation(start: str, each: str, give: str, parameters: Json) -> Json:
    scripts = {"init_script": start, "map_script": each, "combine_script": f"return {give}"}
    return {"scripted_metric": {**scripts, "reduce_script": "return states", "params": parameters}}


def _shards(answer: Json, name: str) -> list[Any]:
    """An answer from no index has no aggregations, and a shard that was skipped gives null."""
    return list(filter(None, answer.get("aggregations", {}).get(name, {}).get("value") or ()))
