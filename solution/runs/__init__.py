"""The loop that all families share: journal, resume, summary, report."""
