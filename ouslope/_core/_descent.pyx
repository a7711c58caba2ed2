"""Proximal gradient steps of Barzilai-Borwein length, on a working set.

A step costs little when the solution is sparse, but their number grows with the
condition number of the Hessian in the given metric.
"""

from libc.math cimport INFINITY, isnan

from ouslope._core._blas cimport dot
from ouslope._core._interrupt cimport check_interrupt
from ouslope._core._metric cimport Metric
from ouslope._core._objective cimport Objective
from ouslope._core._working_set cimport WorkingSet

import numpy as np

cdef enum:
    MEMORY = 10  # a step must beat the worst of so many objective values
    BUDGET = 80  # steps on dense matrices; they cost as much as ADMM needs


def descend(
    Objective objective, Metric metric, double[::1] x, double alpha, double reduction
):
    """Improve ``x``, just evaluated, in place.

    Returns whether the optimality residual fell by the factor ``reduction`` within the
    budget.
    """
    cdef WorkingSet active = WorkingSet(objective, x, alpha)
    cdef Py_ssize_t n = active.size, k, _attempt, n_steps = 0
    cdef double[:, ::1] work = np.empty((6, n + 1))
    cdef double* point = &work[0, 0]
    cdef double* score = &work[1, 0]
    cdef double* factors = &work[2, 0]
    cdef double* trial = &work[3, 0]
    cdef double* move = &work[4, 0]
    cdef double* change = &work[5, 0]
    cdef double[MEMORY] values
    cdef double[3] short_steps = [INFINITY, INFINITY, INFINITY]
    cdef double step = 0.5, loss = 0, goal = 0, value, worst, length, curvature, bend
    cdef double trial_loss, residual
    cdef bint reached = False

    metric.restrict(active, factors)
    cdef double cost = max(active.cost + metric.cost, 0.2)
    with nogil:
        for k in range(n):
            point[k] = x[active.positions[k]]
            score[k] = objective.score[active.positions[k]]
            factors[k] = objective.factors[active.positions[k]]
        value = alpha * objective.norm.value(point, factors, n)
        for k in range(MEMORY):
            values[k] = value

        for _attempt in range(<Py_ssize_t>(BUDGET / cost)):
            check_interrupt(objective.d)
            value = alpha * metric.step(point, score, step, alpha, trial)
            if isnan(value):
                break
            for k in range(n):
                move[k] = trial[k] - point[k]
            active.hessian_product(move, change)
            length, curvature = metric.length, dot(n, move, change)
            trial_loss = loss + curvature / 2 - dot(n, move, score)

            worst = -INFINITY
            for k in range(MEMORY):
                worst = max(worst, values[k])
            # A step within the curvature descends, even where rounding hides it.
            if trial_loss + value > worst and step * curvature > length:
                step = min(step / 2, length / curvature)
                continue

            for k in range(n):
                score[k] -= change[k]
                change[k] *= 1.0 if trial[k] != 0 else 0.0
            point, trial, loss = trial, point, trial_loss
            values[n_steps % MEMORY] = loss + value
            residual = length / step**2
            if n_steps == 0:
                goal = reduction**2 * residual
            n_steps += 1
            reached = residual <= goal
            if reached or curvature <= 1e-6 * length:  # lost in rounding
                break

            # Take the long step when the move is nearly an eigenvector, else the
            # least of the recent short ones (Frassoldati, Zanni and Zanghirati).
            step, bend = length / curvature, dot(n, move, change)
            short_steps[n_steps % 3] = (
                bend / metric.inverse_square(change) if bend > 0 else step
            )
            if short_steps[n_steps % 3] < step / 2:
                step = min(short_steps[0], short_steps[1], short_steps[2])

        for k in range(n):
            x[active.positions[k]] = point[k]
    return reached
