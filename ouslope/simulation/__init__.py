"""Exact simulation of Lévy-driven Ornstein-Uhlenbeck processes."""

from ouslope.simulation._jumps import CompoundPoisson
from ouslope.simulation._simulator import OUSimulator

__all__ = ["CompoundPoisson", "OUSimulator"]
