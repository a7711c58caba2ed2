"""Compiled kernels. They check nothing: their Python callers do."""
