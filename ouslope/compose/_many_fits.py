"""Fit one estimator to many inputs, and say each kind of warning once."""

import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from joblib import effective_n_jobs
from sklearn.base import clone
from sklearn.utils.parallel import Parallel, delayed

_BATCH = 64  # fits for each further worker, which hides the wait for the slowest
_QUOTED = r"(?<!\w)'[^']*'"
_SENTENCE = re.compile(rf"\S(?:{_QUOTED}|.)*?(?:\.(?=\s)|$)", re.DOTALL)
_WORD = re.compile(rf"{_QUOTED}|\b([A-Za-z]+)\b")
_N_WORDS = 3  # that open a sentence, and tell its kind


class Job(NamedTuple):
    place: str  # of the input, for messages
    X: Any
    params: dict[str, Any]  # of ``fit``


def fit_each(estimator: Any, jobs: Iterable[Job], n_jobs: int | None) -> Iterator[Any]:
    """Yield a fitted clone for each job. Few are held at a time."""
    jobs, said = iter(jobs), set[tuple[Any, ...]]()
    size = 1 + _BATCH * (effective_n_jobs(n_jobs) - 1)
    while batch := list(islice(jobs, size)):
        fits = Parallel(n_jobs)(delayed(_fit)(clone(estimator), job) for job in batch)
        for job, (model, caught) in zip(batch, fits, strict=True):
            for category, message in caught:
                if news := _unsaid(category, message, said):
                    text = f"{news} (First seen in {job.place}, and not repeated.)"
                    warnings.warn(text, category, stacklevel=2)
            yield model


def _fit(model: Any, job: Job) -> tuple[Any, list[tuple[type[Warning], str]]]:
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            model.fit(job.X, **job.params)
        except Exception as error:
            error.add_note(f"This was in {job.place}.")
            raise
    return model, [(each.category, str(each.message)) for each in caught]


def _unsaid(category: type[Warning], message: str, said: set[tuple[Any, ...]]) -> str:
    """Return the sentences that are new, other than by their names and numbers.

    One warning of a fit may list several troubles.
    """
    news = []
    for sentence in _SENTENCE.findall(message):
        kind = category, *list(filter(None, _WORD.findall(sentence)))[:_N_WORDS]
        if kind not in said:
            said.add(kind)
            news.append(sentence)
    return " ".join(news)
