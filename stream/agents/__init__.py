"""The Faust agents: the scorer and the trainer."""
