"""Watch a running system for a change in its network."""

from ouslope.monitor._monitor import DriftMonitor

__all__ = ["DriftMonitor"]
