"""The model folder, and importers of outside checkpoints."""
