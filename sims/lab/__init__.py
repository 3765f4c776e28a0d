"""One experiment: its settings, the truth it is compared with, and its measures."""
