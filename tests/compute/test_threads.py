import threading
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from threadpoolctl import threadpool_info, threadpool_limits

from surefit.compute import threads
from surefit.compute.blocks import RowBlocks, spans
from surefit.compute.threads import limit_threads, single_threaded_blas, spread, thread_count


def test_items_run_side_by_side_and_come_back_in_order():
    together = threading.Barrier(3, timeout=300)
    with limit_threads(3):
        assert spread(lambda item: (together.wait(), item * 2)[1], range(6)) == [0, 2, 4, 6, 8, 10]


def test_the_pool_does_not_grow_with_use():
    with limit_threads(3):
        spread(abs, range(9))
        before = threading.active_count()
        for _ in range(200):
            spread(abs, range(9))
    assert threading.active_count() <= before


def test_a_nested_spread_stays_on_its_thread():
    with limit_threads(3):
        sets = spread(lambda _: set(spread(lambda _: threading.get_ident(), range(9))), range(3))
    assert [len(idents) for idents in sets] == [1, 1, 1]


def test_an_error_reaches_the_caller_and_ends_the_other_items():
    started = threading.Event()

    def work(item):
        if item == 0:
            started.wait(300)
            raise KeyError(item)
        started.set()
        while True:
            threads.stop_if_abandoned()

    with limit_threads(2), pytest.raises(KeyError):
        spread(work, range(2))


@pytest.mark.parametrize(
    ("setting", "expected"), [("3", 3), ("5,2", 5), ("", None), ("0", None), ("many", None)]
)
def test_omp_num_threads_is_honoured(monkeypatch, setting, expected):
    monkeypatch.setenv("OMP_NUM_THREADS", setting)
    assert thread_count() == (expected or threads._process.cores)


def test_blas_is_released_by_its_last_user():
    def counts():
        return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    threads._blas()
    with threadpool_limits(2, "blas"):
        first, second = single_threaded_blas(), single_threaded_blas()
        first.__enter__(), second.__enter__()
        first.__exit__(None, None, None)
        assert 1 in counts()
        second.__exit__(None, None, None)
        assert counts() == {2}


@given(n=st.integers(0, 10**7), cost=st.floats(0.01, 1e4), least=st.sampled_from([1, 64, 1000]))
def test_spans_cover_each_row_once(n, cost, least):
    parts = spans(n, cost, least)
    assert [0, *(part.stop for part in parts)] == [*(part.start for part in parts), n]


def test_block_sums_have_the_same_bits_on_any_threads():
    X = np.random.default_rng(0).lognormal(0, 9, (20_000, 3))
    results = set()
    for count in (1, 2, 5):
        with limit_threads(count):
            total, rows = RowBlocks(X).sum(lambda block: (block.sum(axis=0), len(block)), ns_per_row=1e4)
        results.add(total.tobytes())
    assert (len(results), rows) == (1, 20_000)
    np.testing.assert_allclose(total, X.sum(axis=0))


def test_sparse_blocks_hold_their_own_rows():
    X = sparse.random_array((1000, 9), density=0.3, format="csr", random_state=0)
    parts = RowBlocks(X).map(lambda rows: rows.data[rows.indptr[0] : rows.indptr[-1]], ns_per_row=1e5)
    assert len(parts) > 1
    np.testing.assert_array_equal(np.concatenate(parts), X.data)


def test_a_finished_spread_keeps_none_of_the_callers_arrays():
    with limit_threads(2):
        for _ in range(200):
            array = np.zeros(3)
            watcher = weakref.ref(array)
            spread(len, [array, array])
            del array
            assert watcher() is None
