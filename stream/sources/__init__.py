"""Where posts come from: files and topics replayed, and live services."""
