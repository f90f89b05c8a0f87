"""Showing text that others wrote on a terminal."""


def escaped(text: str) -> str:
    """One line, with every character that could move the cursor or hide text spelt out."""
    return "".join(
        character if character.isprintable() else character.encode("unicode_escape").decode()
        for character in text
    )
