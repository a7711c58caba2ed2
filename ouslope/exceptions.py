"""Warnings raised by ouslope."""


class PathWarning(UserWarning):
    """The data can be fitted, but do not look like what the model assumes."""
