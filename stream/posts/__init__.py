"""Posts: their types, payload formats, files and brands."""
