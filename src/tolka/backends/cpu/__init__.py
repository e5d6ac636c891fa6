"""The operations on a CPU: `tuned` forms for training in float32 and bfloat16, and `recorded` ones for int8 plans."""
