"""Tests of groups of edges, and of what links the series within a step."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ouslope._fit._block_test import block_test
from ouslope._fit._inference import edge_table
from ouslope._fit._noise_links import partial_correlations
from ouslope._typing import BoolArray
from ouslope._validation import check_number
from ouslope.drift._fitted import Fitted


class EdgeTest(NamedTuple):
    statistic: float
    df: int
    pvalue: float


class JointTestsMixin(Fitted):
    def test_edges(self, sources: Any, targets: Any) -> EdgeTest:
        """Test that none of ``sources`` drives any of ``targets``.

        This is Granger's test in continuous time, given all the other series; see
        :ref:`joint_tests`. It does not depend on the penalty or on ``alpha``.

        Parameters
        ----------
        sources : label or list of labels
            Names of columns, or their numbers if they have none.
        targets : label or list of labels
            The same. They may overlap the sources: a series' own rate is never tested.

        Returns
        -------
        statistic : float
            Wald's statistic, about chi-squared. The three results form a named tuple.
        df : int
            The number of entries tested. Those of constant columns, and those outside
            ``support``, are left out.
        pvalue : float
            The probability of so large a statistic if all of them are zero.
        """
        with self._fitted() as process:
            settings = self._fit.settings
            tested = np.outer(
                _chosen(targets, settings.names, "targets"),
                _chosen(sources, settings.names, "sources"),
            )
            np.fill_diagonal(tested, False)
            tested = process.units.select(tested & settings.support)
            if not tested.any():
                raise ValueError(
                    "There is no edge to test. Name a source and a different target, "
                    "neither of them constant, whose entry is within support."
                )
            return EdgeTest(*block_test(self._fit.wald, tested))

    def noise_links(self, fdr: float = 0.1) -> dict[str, NDArray[Any]]:
        """Return the pairs of series whose noise is linked, given all the others'.

        An influence that is over within a step shows here, with no direction, and not
        in ``edges``; see :ref:`joint_tests`.

        Parameters
        ----------
        fdr : float, default=0.1
            The expected share of false links among those returned.

        Returns
        -------
        dict of ndarray
            The columns of a table, for ``pandas.DataFrame``, smallest p-value first:
            ``first`` and ``second`` (column names, or numbers, in the order of the
            columns), ``partial_correlation`` and ``p_value``.
        """
        fdr = check_number(fdr, "fdr", above=0, at_most=1)
        with self._fitted() as process:
            links, errors = partial_correlations(self._fit)
        links, errors = map(process.units.embed, (links, np.tril(errors)))
        table = edge_table(links, errors, self._fit.settings.names, fdr)
        return {
            "first": table["source"],
            "second": table["target"],
            "partial_correlation": np.tanh(table["drift"]),
            "p_value": table["p_value"],
        }


def _chosen(labels: Any, names: list[Any], what: str) -> BoolArray:
    """Return which columns one label, or several, stand for."""
    columns = {name: k for k, name in enumerate(names)}
    is_one = isinstance(labels, str) or not np.iterable(labels)
    is_one |= isinstance(labels, tuple) and labels in names  # as in a MultiIndex
    chosen = np.zeros(len(names), dtype=bool)
    for label in [labels] if is_one else labels:
        # The truth values of a mask would pass for the numbers of two columns.
        is_label = isinstance(label, Hashable) and not isinstance(
            label, bool | np.bool_
        )
        if not is_label or label not in columns:
            raise ValueError(
                f"{what} has the unknown label {label!r}. Name columns as fit saw "
                f"them, such as {names[0]!r}."
            )
        chosen[columns[label]] = True
    return chosen
