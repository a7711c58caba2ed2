from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from ouslope._threads import available_threads, blas_threads


def threads():
    return {x["num_threads"] for x in threadpool_info() if x["user_api"] == "blas"}


@pytest.fixture(autouse=True)
def _three_threads():
    with threadpool_limits(3, "blas"):
        if threads() != {3}:
            pytest.skip("This BLAS has no threads to set.")
        yield


def test_limits_may_end_in_any_order():
    first, second = blas_threads(1), blas_threads(2)
    first.__enter__()
    second.__enter__()
    assert (threads(), available_threads()) == ({1}, 3)
    first.__exit__(None, None, None)
    assert threads() == {2}
    second.__exit__(None, None, None)
    assert threads() == {3}


def test_calls_that_race_and_fail_leave_blas_as_it_was():
    def call(k):
        with blas_threads(1 + k % 2):
            return 1 / (k % 5)

    with ThreadPoolExecutor(4) as pool:
        for k in range(2000):
            pool.submit(call, k)
    assert threads() == {3}
