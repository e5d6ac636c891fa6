"""The few hot operations, each in a plain PyTorch form and a tuned Numba form.

The tuned forms take float32 and bfloat16 on a CPU. Other devices run the plain forms, and so does float64,
which is how the tests get their oracle.
"""
