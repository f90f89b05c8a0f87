"""The alerter: it holds the store to the alert rules, and tells people what it finds."""
