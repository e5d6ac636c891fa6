"""What keeps a model from damaging text: reading it into parts, hiding and restoring them, and checking the result."""
