"""Simulation of Lévy-driven Ornstein-Uhlenbeck processes, and long-run laws."""

from ouslope._state import publish
from ouslope.simulation._invariant import invariant_measure
from ouslope.simulation._jumps import CompoundPoisson
from ouslope.simulation._measure import Estimate, WeightedChains
from ouslope.simulation._simulator import OUSimulator
from ouslope.simulation._subordinated import NormalInverseGaussian, VarianceGamma

__all__ = [
    "CompoundPoisson",
    "Estimate",
    "NormalInverseGaussian",
    "OUSimulator",
    "VarianceGamma",
    "WeightedChains",
    "invariant_measure",
]
publish(globals())
