"""The posterior of a quadratic ``Problem``, under a sparse prior learnt from it."""

from ouslope._posterior._prior import edge_probabilities
from ouslope._posterior._propagation import Beliefs, Likelihood, Propagation
