"""Timings and long Monte Carlo runs. Run one with ``python -m benchmarks.<name>``."""
