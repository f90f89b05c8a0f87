"""The one reader of files: tables, JSON, workbooks and plain lines, with or without labels."""

from stream.posts.files.labels import NoLabelsError
from stream.posts.files.options import ReadOptions
from stream.posts.files.reader import read_posts, read_rows
from stream.posts.files.rows import Row

__all__ = ["NoLabelsError", "ReadOptions", "Row", "read_posts", "read_rows"]
