"""The report: one HTML page, and a picture for the chat."""
