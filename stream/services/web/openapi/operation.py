"""What the description says of one route, and the parts that many share."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from typing import Annotated, Any, Literal, NamedTuple, NotRequired, TypedDict, get_type_hints

import msgspec

from stream.insight.figures import RECENT
from stream.services.web.sent_posts import PostProblem
from stream.store.posts import SIDES, PostStatus

Time = Annotated[datetime, msgspec.Meta(tz=True)]
Switch = Literal["0", "1"]


class Parameter(NamedTuple):
    """One of the query string."""

    name: str
    description: str
    type: Any = str
    required: bool = False


class Media(NamedTuple):
    """A body that is not JSON."""

    content_type: str


class Operation(NamedTuple):
    """`name` is a generated client's method. The first line of `text` is its summary.

    `takes` and `gives` are types, a `Media`, or None for no body. `errors` are the statuses beside
    those that any route may answer.
    """

    name: str
    text: str
    gives: Any = None
    query: Sequence[Parameter] = ()
    takes: Any = None
    body_is_optional: bool = False
    errors: Sequence[int] = ()
    status: int = 200


def including(
    source: type, without: Collection[str] = (), optional: bool = False
) -> Callable[[Any], Any]:
    """Give a `TypedDict` the fields of a type that a view spreads into it. Its own prevail."""

    def merged(shape: Any) -> Any:
        fields = {
            name: NotRequired[kind] if optional else kind
            for name, kind in get_type_hints(source, include_extras=True).items()
            if name not in without
        }
        whole = TypedDict(shape.__name__, fields | shape.__annotations__)  # type: ignore[misc]
        whole.__doc__ = shape.__doc__
        return whole

    return merged


def limit(usual: int, most: int) -> Parameter:
    return Parameter(
        "limit", f"How many, by default {usual}.", Annotated[int, msgspec.Meta(ge=1, le=most)]
    )


POST_ID = Parameter("id", "A post's id.", required=True)
BRAND = Parameter("brand", "Posts that name this brand.")
ZONE = Parameter("tz", "A time zone, such as `Europe/London`.")
BEFORE = Parameter("before", "The `next` of the answer before, with the other parameters as then.")
RENAMING = Parameter("from", "Its present name, to rename it.")
EXPECT_NEW = Parameter("expect", "`new` refuses a name that is taken.", Literal["new"])
EXPECT = Parameter("expect", "Refuses the change unless it has this `digest`, or is `new`.")

PERIOD = (
    Parameter(
        "period",
        f"{', '.join(f'`{name}`' for name in RECENT)}, `all`, or two ISO 8601 times as `FROM/TO`.",
    ),
    Parameter("from", "An ISO 8601 time. With `to`, it overrides `period`."),
    Parameter("to", "An ISO 8601 time, later than `from`."),
)
FILTERS = (
    *PERIOD,
    BRAND,
    Parameter("label", "The brand's label or, with no brand, the post's.", Literal[SIDES]),
    Parameter(
        "labels", "With `model`, `label` ignores corrections.", Literal["corrected", "model"]
    ),
    Parameter("q", "A query of up to 12 words and 200 characters."),
    Parameter("theme", "Posts that have this theme."),
    Parameter("lang", "Posts in this language."),
    Parameter("source", "Posts from this source, in any case."),
    Parameter("author", "Posts by this author. Case and a leading @ are ignored."),
    Parameter("status", "By default, all posts but the irrelevant and the muted.", PostStatus),
    Parameter("assignee", "A person's name, or `me`."),
    Parameter("copies_of", "A post's id: it and its copies."),
)

Start = TypedDict("Start", {"from": Time})
Starts = TypedDict("Starts", {"from": list[Time]})


class Span(Start):
    to: Time


class Period(Span):
    """The edges that were used. `step` is the seconds in one bar."""

    name: str
    step: int


class Steps(Starts):
    """Where each step of a series starts. `step` is in seconds."""

    step: int


class Stamp(TypedDict):
    by: str
    at: Time


class SkippedRule(TypedDict):
    """A saved rule that cannot be used."""

    name: str
    problem: str


class QueryFault(TypedDict):
    """`position` counts code points."""

    problem: str
    query: str
    position: int


class Error(TypedDict):
    """`error` says what to do. A bad query adds `fault`, and bad posts add `problems`.

    A failure of the store adds its cause as `details`.
    """

    error: str
    details: NotRequired[str]
    fault: NotRequired[QueryFault]
    problems: NotRequired[list[PostProblem]]
