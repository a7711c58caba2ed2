"""Penalised quadratic problems and their solvers, which know nothing of paths."""

from ouslope._solvers._dantzig import solve_dantzig
from ouslope._solvers._penalty import Penalty, check_weights, prox_sorted_l1
from ouslope._solvers._problem import Problem, Solution
from ouslope._solvers._solver import Solver
from ouslope._solvers._tuning import Search
