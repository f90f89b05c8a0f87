"""A file from the page: checked, and then sent, by a process of its own."""
