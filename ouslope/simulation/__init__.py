"""Simulation of Lévy-driven Ornstein-Uhlenbeck processes, and long-run laws."""

from ouslope.simulation._jumps import CompoundPoisson
from ouslope.simulation._simulator import OUSimulator
from ouslope.simulation._subordinated import NormalInverseGaussian, VarianceGamma

__all__ = ["CompoundPoisson", "NormalInverseGaussian", "OUSimulator", "VarianceGamma"]
