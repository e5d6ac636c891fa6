"""Kernels: functions of one named record, compiled by Numba. Importing them imports neither it nor PyTorch."""
