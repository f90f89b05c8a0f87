"""The scripts by which OpenSearch sums its posts, and the reading of their answers.

One pass gives every step, brand and side. Nested aggregations would need a document for each
mention, and would pass OpenSearch's limit on buckets with a few hundred brands.
"""

from typing import Any

import numpy as np

from stream.store.opensearch.cells import CELL, Choice, Part
from stream.store.opensearch.documents import Json
from stream.store.opensearch.entries import BRAND_SHIFT, KEY_BITS, NET_BITS, WHOSE_SHIFT

# `asked` has the first brand and the one past the last, the unheard `WHOSE` and the side. For sums
# it goes on with the start and the step. The long factor spreads the slots over the hash map.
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
