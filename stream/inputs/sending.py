"""A file's posts and deletes as the `raw` topic takes them, from `replay` or from the page."""

import msgspec

from stream.messages import Delete, Post

_encode = msgspec.json.Encoder().encode


def raw_record(item: Post | Delete) -> tuple[bytes, bytes]:
    """The key and the value. A label stays out, since it has a topic of its own."""
    return item.id.encode(), _encode(item.bare() if isinstance(item, Post) else item)
