"""Quix Streams with VADER, at least once, with Quix's default settings."""

import sys

from quixstreams import Application
from vader_job import score

bootstrap, group, raw, scored = sys.argv[1:]
app = Application(broker_address=bootstrap, consumer_group=group, auto_offset_reset="earliest")
app.dataframe(app.topic(raw)).apply(score).to_topic(app.topic(scored))
app.run()
