"""Messages that were written for the command line, in the words of the page."""

import re

READ_ONLY = (
    "This desk only reads posts from your company's own stream, so it takes no files or sources. "
    "Whoever runs it can change that, with kafka.read_only in the settings."
)

SKIPPED_AS = {
    "blank": "Blank",
    "above the table": "Above the table",
    "repeated header": "The column names again",
    "row of units": "Units, not a post",
    "row of totals": "Totals, not a post",
    "service notice": "A notice from the network, not a post",
    "empty text": "No text",
    "textless": "No text",
    "undecodable": "Damaged",
    "invalid": "Not a usable post",
    "oversize": "Too long",
    "language": "In a language that this desk does not score",
    "delete by a short id": "Deletes a post by a number that other files may use too",
}

# The form shows these things, so they need no sentence.
_ROUTINE = re.compile(
    r"columns not used|dates are |labels: |reading (labels|the records)|read \d|further rows"
    r"|\S+ payloads$|not reading the other sheets|only the first [\d,]+ ids|line \d+ skipped"
    r"|[^']*('[^']*')?[^']*; text from "
)
_PHRASES = {
    r"The columns are .*Name it with --text-column, or .*": "Choose it under “Text”, or tick "
    "“Each line is a post”.",
    r"The columns are .*Name it with --text-column": "Choose it under “Text”",
    r"no column (.*) for --\w+-column\..*": r"there is no column \1. Choose another.",
    r"no sheet (.*) for --sheet\.": r"there is no sheet \1.",
    r"; --time-column names .*": ". You can choose a column under “Date”",
    r"; --id-column names .*": ". You can choose a column under “Id”",
    r", and a deployment keeps one post .*": ", and only the last post with an id is kept. To keep "
    "them all, choose “None” under “Id”",
    r"; --date-order .*": ". If that is wrong, change “Order of dates”",
    r"check --date-order": "change “Order of dates”",
    r"; --encoding names .*": ". If accents look wrong, change “Characters”",
    r"Give --encoding a name .*": "Choose another under “Characters”.",
    r"read it with --input-format lines|name another format with --input-format": "tick “Each line "
    "is a post”",
    r"Name their column with --label-column .*": "Choose their column under “Sentiment”.",
    r"Say what (each means, such as|they mean with) --label-map.*": "Say what each means below.",
    r" in --label-map\..*": ". Choose a meaning from the list.",
    r"Pipe it in through \w+": "Unpack it first",
    r"Such posts are kept without one|Posts are kept without one": "Such posts get today's date",
    r"had the id and the text of an earlier one": "came up twice in the file. Each counts once",
    r"^\S+ answered HTTP (\d+)( \(.*\))?": r"the service refused it (error \1)",
    r"if you trust the new address, give it as --url": "if you trust the new address, enter it",
    r"Check the address given as --url": "Check the address",
    r"give --hashtag, or run `polarity ingest mastodon-tags`": "name one, or add “Mastodon "
    "hashtags” instead",
    r"\S+ has no hashtag to read\. Give --hashtags TAG": "No brand has a one-word name. Edit the "
    "source, and enter its hashtags",
    r"Set its token": "Edit the source, and enter one",
}


def plain_words(message: str) -> str:
    """A sentence that names the page's controls, and no flag.

    >>> plain_words("warning: line 2: 'x' is not a time; --time-column names another column")
    "Row 2: 'x' is not a time. You can choose a column under “Date”."
    """
    message = re.sub(r"^line (?=\d)", "row ", message.removeprefix("warning: "))
    for phrase, words in _PHRASES.items():
        message = re.sub(phrase, words, message)
    start = message[:1] if "://" in message.partition(" ")[0] else message[:1].upper()
    return start + message[1:].removesuffix(".") + "."


def is_doubt(note: str) -> bool:
    """Whether a note of the reader's is worth a person's attention."""
    return not _ROUTINE.match(note)
