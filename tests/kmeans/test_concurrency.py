import multiprocessing
import os
import signal
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest
from joblib import Parallel, delayed
from scipy import sparse

from surefit import KMeans, MiniBatchKMeans
from surefit.compute.threads import limit_threads
from tests.kmeans import naive

X = naive.blobs(60_000, 6, 9, 2)[0]


def fingerprint(rows=X, Model=KMeans):
    model = Model(17, random_state=0, tol=1e-2).fit(rows)
    return model.cluster_centers_.tobytes(), model.labels_.tobytes(), model.inertia_


@pytest.mark.parametrize("Model", [KMeans, MiniBatchKMeans])
@pytest.mark.parametrize(
    "rows", [X, sparse.csr_array(X), X.reshape(-1, 60)], ids=["narrow", "sparse", "wide"]
)
def test_the_same_bits_on_any_number_of_threads(rows, Model):
    results = set()
    for count in (1, 2, 5):
        with limit_threads(count):
            results.add(fingerprint(rows, Model))
    assert len(results) == 1


def test_several_threads_may_fit_at_once():
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(fingerprint, [X] * 8)) == {fingerprint()}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork here")
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")
def test_a_forked_child_fits_too():
    expected = fingerprint()
    receiver, sender = multiprocessing.Pipe(duplex=False)
    multiprocessing.get_context("fork").Process(
        target=lambda: sender.send(fingerprint()), daemon=True
    ).start()
    assert receiver.poll(300)
    assert receiver.recv() == expected


def test_joblib_workers_fit_memory_mapped_rows():
    models = Parallel(2, max_nbytes=1000)(
        delayed(KMeans(17, random_state=0, tol=1e-2).fit)(X) for _ in range(2)
    )
    assert {model.cluster_centers_.tobytes() for model in models} == {fingerprint()[0]}


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
def test_ctrl_c_stops_a_fit():
    code = (
        "import signal, numpy as np, surefit; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "X = np.random.rand(200_000, 6); surefit.KMeans(500, init='random', n_init=10**6, verbose=1).fit(X)"
    )
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE, text=True) as child:
        try:
            assert "changed cluster" in child.stderr.readline()
            child.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in child.communicate(timeout=300)[1]
        finally:
            child.kill()


def test_a_fit_takes_under_half_the_size_of_its_rows():
    rows = naive.blobs(400_000, 16, 32)[0].astype("f4")
    KMeans(32, random_state=0).fit(rows[:20_000])
    tracemalloc.start()
    KMeans(32, random_state=0).fit(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.nbytes / 2
