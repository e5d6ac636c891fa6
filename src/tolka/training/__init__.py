"""The loop, the optimiser, the recipe and checkpoints."""
