"""Messages to Slack, Teams, mail and webhooks, sent through Apprise."""
