"""Goes when runtime/vision.py has moved to storage/hub.py."""

CONFIG = "config.json"
