"""Fits on a real cluster equal those in memory. One file, so that parallel test runs start one cluster."""

import os
import pickle
import signal

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

import surefit
from surefit import KMeans, LinearRegression, LinearSVC, LogisticRegression, Ridge
from surefit.compute import partitions
from surefit.compute.partitioning import check_partitions
from surefit.linear.regression import AliasingWarning
from surefit.linear.separation import SeparationWarning
from tests.cluster.tables import blobs, cut, cut_frame, cut_sparse, edges, scored, sorted_classes

pytestmark = pytest.mark.usefixtures("client")


def both(model, *arrays, how=cut):
    """The model fitted on the cluster, and in memory."""
    X, *others = arrays
    return clone(model).fit(how(X), *(c if c is None else cut(c) for c in others)), clone(model).fit(*arrays)


def assert_same_line(remote, local, rtol=1e-6):
    assert remote.convergence_.converged
    assert_allclose(remote.coef_, local.coef_, rtol, rtol * 1e-3 * np.abs(local.coef_).max())
    assert_allclose(remote.intercept_, local.intercept_, 10 * rtol, 10 * rtol)
    assert {name: type(value) for name, value in vars(remote).items()} == {
        name: type(value) for name, value in vars(local).items()
    }


def assert_same_centres(remote, local):
    assert_allclose(remote.cluster_centers_, local.cluster_centers_, 1e-7, 1e-7)
    assert remote.cluster_centers_.dtype == local.cluster_centers_.dtype
    assert remote.inertia_ == pytest.approx(local.inertia_, 1e-9)
    assert_array_equal(remote.cluster_sizes_, local.cluster_sizes_)
    assert_allclose(remote.cluster_radii_, local.cluster_radii_, 1e-7, 1e-7)


def some_weights(n):
    """Whole numbers, with zeros here and there and throughout one partition."""
    weights = np.random.default_rng(1).integers(3, size=n).astype(float)
    weights[: edges(n)[2]] = 0
    return weights


@pytest.mark.parametrize(("dtype", "weighted"), [(np.float64, False), (np.float32, True)])
def test_k_means_takes_the_same_steps_from_given_centres(dtype, weighted):
    X = blobs().astype(dtype)
    remote, local = both(KMeans(5, init=X[:5]), X, None, some_weights(len(X)) if weighted else None)
    assert_same_centres(remote, local)
    assert remote.convergence_ == local.convergence_


def test_k_means_stops_at_the_same_tolerance():
    X = np.random.default_rng(0).uniform(size=(20_000, 2))
    remote, local = both(KMeans(4, init=X[:4], tol=1e-2), X)
    assert remote.convergence_ == local.convergence_
    assert remote.convergence_.gap > 0


def test_an_empty_cluster_takes_the_farthest_row_of_any_partition():
    X = blobs()
    assert_same_centres(*both(KMeans(5, init=np.r_[X[:3], [[90.0] * 4, [-90.0] * 4]]), X))


def test_too_few_distinct_rows_are_reported():
    X = np.tile([[0.1, 0.3], [0.7, 0.9]], (50, 1))
    with pytest.warns(ConvergenceWarning, match="only 2 distinct rows"):
        KMeans(3, random_state=0).fit(cut(X))


def test_seeding_finds_a_small_far_group_in_one_partition():
    X = np.r_[blobs(40_000, k=4, spread=10), np.random.default_rng(0).normal(300, 1, (5, 4))]
    remote, local = both(KMeans(5, random_state=0), X)
    assert sorted(remote.cluster_sizes_)[0] == 5
    assert remote.inertia_ == pytest.approx(local.inertia_, 1e-9)


def test_k_means_gives_its_labels_lazily_and_can_be_saved(tmp_path):
    X = blobs()
    model = KMeans(5, init="random", n_init=2, random_state=0).fit(X)
    labels = model.fit_predict(cut(X))
    assert isinstance(labels, da.Array)
    assert not hasattr(model, "labels_")
    assert model.score(cut(X)) == pytest.approx(-model.inertia_)
    surefit.save(model, tmp_path / "model.surefit")
    assert_array_equal(surefit.load(tmp_path / "model.surefit").predict(X), labels.compute())


def test_sums_over_many_partitions_are_the_same_bits_on_any_workers():
    X = blobs()
    model, rows = KMeans(5, init=X[:5], tol=1.0), da.from_array(X, chunks=(75, 2))
    on_cluster = model.fit(rows).cluster_centers_
    with dask.config.set(scheduler="synchronous"):
        assert_array_equal(model.fit(rows).cluster_centers_, on_cluster)
    assert_allclose(model.fit(X).cluster_centers_, on_cluster)


@pytest.mark.parametrize("model", [LinearRegression(), Ridge(30.0, fit_intercept=False)], ids=repr)
def test_least_squares_equal_those_in_memory(model):
    X, y = scored()
    assert_same_line(*both(model, X, y, some_weights(len(X))), rtol=1e-10)


def test_each_target_has_its_own_penalty():
    X, y = scored()
    assert_same_line(*both(Ridge([0.1, 500.0]), X, np.c_[y, y * y]), rtol=1e-10)


def test_least_squares_keep_their_digits_and_find_aliased_columns():
    rng = np.random.default_rng(3)
    start, duration = np.sort(1.7e9 + rng.uniform(0, 3e7, 400)), rng.uniform(0, 10, 400)
    X, y = np.c_[start, start + duration, np.full(400, 0.1)], 2 * duration + rng.normal(0, 0.1, 400)
    with pytest.warns(AliasingWarning):
        remote, local = both(LinearRegression(), X, y)
    assert_same_line(remote, local, rtol=1e-9)
    assert remote.aliased_.tolist() == [2]
    assert_allclose(remote.predict_interval(cut(X)).compute(), local.predict_interval(X), 1e-5, 1e-5)


def test_many_sparse_columns_are_solved_iteratively():
    X, y = sparse.random(600, 350, 0.02, "csr", random_state=0), np.sin(np.arange(600)) + 5
    assert_same_line(*both(Ridge(20.0), X, y, how=cut_sparse), rtol=1e-4)


def test_more_columns_than_rows_give_the_same_ridge():
    rng = np.random.default_rng(0)
    assert_same_line(*both(Ridge(), rng.normal(size=(40, 90)), rng.normal(size=40)), rtol=1e-5)


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("kind", [LogisticRegression, LinearSVC])
def test_classifiers_equal_those_in_memory_though_partitions_lack_classes(kind, count):
    X, y = sorted_classes(count)
    weights = some_weights(len(X)) if count == 3 else None
    remote, local = both(kind(class_weight="balanced"), X, y, weights)
    assert_same_line(remote, local, rtol=1e-5)
    assert remote.score(cut(X), cut(y), weights) == pytest.approx(local.score(X, y, weights))


@pytest.mark.parametrize("order", ["mixed", "by class", "by a column"])
def test_large_partitions_rehearse_and_sample_their_hessians(order):
    X, score = scored(n=150_000)
    rows = np.argsort({"mixed": np.arange(len(X)), "by class": score > 0, "by a column": X[:, 0]}[order])
    assert_same_line(*both(LogisticRegression(), X[rows], score[rows] > 0), rtol=1e-6)


def test_a_class_of_no_weight_is_left_out():
    X, y = sorted_classes(3)
    remote, local = both(LogisticRegression(), X, y, (y != 1) * 1.0)
    assert remote.classes_.tolist() == [0, 2]
    assert_same_line(remote, local)


def test_separation_that_only_some_rows_show_is_found():
    X, y = sorted_classes(2, n=400)
    X[:, 0] = np.arange(400) < 20
    with pytest.warns(SeparationWarning):
        assert LogisticRegression(alpha=0).fit(cut(X), cut(y)).separated_


def test_nearly_repeated_columns_are_rotated_on_the_workers():
    rng = np.random.default_rng(3)
    start, duration = 1.7e9 + rng.uniform(0, 3e7, 400), rng.uniform(0, 1, 400)
    X, y = np.c_[start, start + duration], 4 * duration + rng.logistic(size=400) > 2
    assert_same_line(*both(LogisticRegression(alpha=0), X, y), rtol=1e-5)


def test_sparse_partitions_stay_sparse():
    X, y = scored()
    X = sparse.csr_matrix(X * (np.random.default_rng(0).random(X.shape) < 0.4))
    assert_same_line(*both(LogisticRegression(), X, y > 0, how=cut_sparse))


def test_frames_keep_their_names_text_labels_and_index():
    X, y = sorted_classes(3)
    names = list("abcde")
    frame = pd.DataFrame(X, np.arange(len(X)) * 2, names).assign(kind=np.array(["low", "mid", "high"])[y])
    rows = cut_frame(frame)
    remote = LogisticRegression().fit(rows[names], rows["kind"])
    local = LogisticRegression().fit(frame[names], frame["kind"])
    assert_same_line(remote, local)
    assert remote.feature_names_in_.tolist() == names
    answers = rows.assign(guess=remote.predict(rows[names]), p=remote.predict_proba(rows[names])[0]).compute()
    assert answers["guess"].tolist() == local.predict(frame[names]).tolist()
    assert_allclose(answers["p"], local.predict_proba(frame[names])[:, 0], atol=1e-6)
    with pytest.raises(ValueError, match="feature names"):
        remote.predict(rows[names[::-1]])


def test_columns_of_parquet_files_stay_beside_their_rows(tmp_path):
    X, y = scored(d=30)
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y)
    for part in range(6):
        frame[part::6].to_parquet(tmp_path / f"{part}.parquet")
    rows = dask.dataframe.read_parquet(tmp_path)
    model = Ridge().fit(rows.drop(columns="y"), rows["y"])
    local = Ridge().fit(X, y)
    assert_allclose(model.coef_, local.coef_, 1e-9)
    assert model.score(rows.drop(columns="y"), rows["y"]) == pytest.approx(local.score(X, y), 1e-12)


@pytest.mark.parametrize("form", [np.asarray, list, lambda y: da.from_array(y, chunks=700)])
def test_targets_and_weights_are_cut_to_match_the_rows(form):
    X, y = scored()
    weights = some_weights(len(X))
    assert_same_line(Ridge().fit(cut(X), form(y), form(weights)), Ridge().fit(X, y, weights), rtol=1e-10)


def spoilt(values, place, value):
    values = values.copy()
    values[place] = value
    return cut(values)


def test_bad_input_is_named_with_its_partition():
    X, y = scored(n=70)
    for arguments, message in [
        ((spoilt(X, (12, 3), np.nan), cut(y)), r"in partition 3, X contains NaN \(row 1, column 3\)"),
        ((cut(X), spoilt(y, 36, np.inf)), r"in partition 5, y contains infinity \(row 1\)"),
        ((cut(X), cut(y), spoilt(y * y, 0, -1)), "in partition 1, sample_weight contains a negative"),
        ((cut(X), cut(y), cut(0 * y)), "every weight in sample_weight is zero"),
        ((cut(X), cut(y[1:])), "X has 70 rows but y has 69"),
        ((cut(X), None), "requires y"),
        ((cut(X)[:0], cut(y)[:0]), "no rows"),
        ((cut(y), cut(y)), "rows and columns"),
        ((dask.delayed(X), y), "pass a Dask array or data frame"),
    ]:
        with pytest.raises(ValueError, match=message):
            Ridge().fit(*arguments)
    with pytest.raises(ValueError, match="only one class"):
        LogisticRegression().fit(cut(X), cut(0 * y))
    with pytest.raises(ValueError, match="more than the number of rows"):
        KMeans(71).fit(cut(X))


def process_of(X, y, weights):
    return os.getpid()


def test_the_tasks_run_in_the_worker_processes(client):
    processes = check_partitions(cut(blobs()), None).map(process_of)
    assert set(processes) <= set(client.run(os.getpid).values()) - {os.getpid()}


@pytest.mark.parametrize(
    "model", [Ridge(), LogisticRegression(), KMeans(3, tol=1e3, random_state=0)], ids=repr
)
def test_what_comes_back_does_not_grow_with_the_rows(model, monkeypatch):
    sizes, compute = [], dask.base.compute

    def weighed(*parts, **options):
        results = compute(*parts, **options)
        sizes.append(len(pickle.dumps(results)))
        return results

    monkeypatch.setattr(partitions, "compute", weighed)
    X = da.random.default_rng(0).normal(size=(1_000_000, 4), chunks=(250_000, 4))
    model.fit(X, X[:, 0] + X[::-1, 1] > 0)
    assert 0 < sum(sizes) < (250_000 if isinstance(model, KMeans) else 25_000)  # of 32 MB


@pytest.mark.parametrize("kind", [KMeans, LogisticRegression])
def test_a_worker_killed_in_mid_fit_changes_nothing(kind, client, monkeypatch):
    X, y = sorted_classes(2)
    model = KMeans(4, init=X[:4], tol=1e-2) if kind is KMeans else kind()
    client.wait_for_workers(2, timeout=120)
    undisturbed = clone(model).fit(cut(X), cut(y))
    processes, gathered, rounds, killed = client.run(os.getpid), partitions.gathered, [], []

    def sabotaged(parts):
        rounds.append(parts)
        if len(rounds) == 4:
            holdings = client.has_what()
            killed.append(max(holdings, key=lambda worker: str(holdings[worker]).count("surefit_rows")))
            assert "surefit_rows" in str(holdings[killed[0]])
            os.kill(processes[killed[0]], signal.SIGKILL)
        return gathered(parts)

    monkeypatch.setattr(partitions, "gathered", sabotaged)
    model.fit(cut(X), cut(y))
    assert len(rounds) > 4
    assert killed[0] not in client.nthreads()
    answer = "cluster_centers_" if kind is KMeans else "coef_"
    assert_array_equal(getattr(model, answer), getattr(undisturbed, answer))
