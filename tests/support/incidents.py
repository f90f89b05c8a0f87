from stream.watch.incidents import IncidentTopic


class TopicInMemory(IncidentTopic):
    def edit(self, decide):
        rows = {**self.rows, **decide(self.rows)}
        self.rows = {key: value for key, value in rows.items() if value is not None}
