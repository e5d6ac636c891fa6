"""Translator: split, protect, batch, search, restore."""
