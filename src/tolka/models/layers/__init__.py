"""The few operations that every network is made of."""
