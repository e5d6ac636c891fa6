"""Readers, cleaning, vocabulary, token store and batches."""
