"""One real cluster, of two worker processes on loopback, shared by a file's tests."""

import logging
import os
from unittest import mock

import pytest


@pytest.fixture(scope="module")
def shared_client():
    distributed = pytest.importorskip("distributed")
    options = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        mock.patch.dict(os.environ),  # starting a worker sets OMP_NUM_THREADS in this process
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs=options,
            silence_logs=logging.CRITICAL,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def client(shared_client):
    import dask

    with shared_client.as_current(), dask.config.set(scheduler="distributed"):
        yield shared_client
