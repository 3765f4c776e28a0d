"""The verdicts as a page and as tables."""
