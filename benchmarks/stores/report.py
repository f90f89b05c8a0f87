"""The kept figures as Markdown tables, and the check that both stores gave the same counts."""

from benchmarks.stores.engines import ENGINES

_WRITING = {
    "posts indexed a second": "posts_a_second",
    "posts indexed a CPU second": "posts_a_cpu_second",
    "bytes a post": "bytes_a_post",
}


def tables(folder, sizes):
    """Each ratio is OpenSearch's figure over SQLite's, and for a request that of the medians."""
    pairs = [[folder.figures(engine, size) for engine in ENGINES] for size in sizes]
    titles = [title for size in sizes for title in (f"SQLite, {size:,}", "OpenSearch", "ratio")]
    writing = {
        title: [cell for pair in pairs for cell in _figure_cells([x.get(key) for x in pair])]
        for title, key in _WRITING.items()
    }
    timed = [[figures.get("requests", {}) for figures in pair] for pair in pairs]
    reading = {
        name: [cell for pair in timed for cell in _time_cells([x.get(name, {}) for x in pair])]
        for pair in timed
        for name in pair[0] | pair[1]
    }
    return "\n\n".join(
        [
            _table(["", *titles], writing),
            _table(["milliseconds: median (worst)", *titles], reading),
            *(_agreement(folder, size) for size in sizes),
        ]
    )


def compare(folder, size):
    """How many counts both stores gave, those that differ, and by how much any may.

    Each measuring leaves a store a few more posts, and each of those can add one to a count.
    """
    sqlite, opensearch = (_answered(folder.figures(engine, size)) for engine in ENGINES)
    compared, differences, most_leeway = 0, [], 0
    for name in filter(opensearch.__contains__, sqlite):
        pair = sqlite[name], opensearch[name]
        leeway = abs(pair[0]["posts_held"] - pair[1]["posts_held"])
        most_leeway = max(most_leeway, leeway)
        for key in pair[0]["counts"] | pair[1]["counts"]:
            compared += 1
            one, other = (timing["counts"].get(key, 0) for timing in pair)
            if abs(one - other) > leeway:
                differences.append(f"{name} ({key}): {one} in SQLite, {other} in OpenSearch")
    return compared, differences, most_leeway


def _answered(figures):
    return {name: each for name, each in figures.get("requests", {}).items() if "counts" in each}


def _agreement(folder, size):
    compared, differences, leeway = compare(folder, size)
    if not compared:
        return f"At {size:,} posts, no counts have been compared."
    if differences:
        first = "; ".join(differences[:5])
        return f"At {size:,} posts, {len(differences):,} of {compared:,} counts differ: {first}."
    within = f", to within the {leeway:,} more posts that one store held" if leeway else ""
    return f"At {size:,} posts, all {compared:,} counts agree{within}."


def _figure_cells(pair):
    return [*("" if figure is None else f"{figure:,}" for figure in pair), _ratio(*pair)]


def _time_cells(pair):
    return [*map(describe_time, pair), _ratio(*(timing.get("median_ms") for timing in pair))]


def describe_time(timing):
    if "median_ms" not in timing:
        return timing.get("failure", "")
    worst = f" ({timing['worst_ms']:,.0f})" if timing["askings"] > 1 else ""
    return f"{timing['median_ms']:,.0f}{worst}"


def _ratio(sqlite, opensearch):
    if not (sqlite and opensearch):
        return ""
    ratio = opensearch / sqlite
    return f"{ratio:.0f}" if ratio >= 9.95 else f"{ratio:.2g}"


def _table(titles, rows):
    rule = ["---", *["--:"] * (len(titles) - 1)]
    lines = [titles, rule, *([name, *cells] for name, cells in rows.items())]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
