"""Whatever is saved comes back the same."""

import dataclasses
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from scipy import sparse
from sklearn.pipeline import make_pipeline

import surefit
from surefit import load, save
from surefit.storage import catalogue
from surefit.storage.packing import Packer
from surefit.storage.unpacking import Unpacker
from tests.storage.models import ESTIMATORS, LABELS, TARGET, X, fitted


def assert_same(first, second):
    assert type(first) is type(second)
    if sparse.issparse(first):
        assert_same(first.toarray(), second.toarray())
    elif isinstance(first, np.ndarray | np.generic | float):
        np.testing.assert_array_equal(first, second, strict=True)
    elif isinstance(first, list | tuple):
        for pair in zip(first, second, strict=True):
            assert_same(*pair)
    elif isinstance(first, dict):
        assert first.keys() == second.keys()
        for key in first:
            assert_same(first[key], second[key])
    elif dataclasses.is_dataclass(first):
        for field in dataclasses.fields(first):
            assert_same(getattr(first, field.name), getattr(second, field.name))
    elif hasattr(first, "get_params"):
        assert_same(vars(first), vars(second))
    else:
        assert first == second


def reloaded(model, folder):
    save(model, folder / "model.surefit")
    return load(folder / "model.surefit")


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_estimator_comes_back_whole(name, tmp_path):
    model, inputs = fitted(name)
    copy = reloaded(model, tmp_path)
    assert_same(model, copy)
    assert_same(model.predict(inputs), copy.predict(inputs))


def test_the_catalogue_names_every_public_estimator_and_only_real_classes():
    public = {
        name for name in surefit.__all__ if name[0].isupper() and hasattr(getattr(surefit, name), "fit")
    }
    assert public == set(catalogue.ESTIMATORS) == set(ESTIMATORS)
    for table in (catalogue.ESTIMATORS, catalogue.RECORDS):
        for name, home in table.items():
            kind = catalogue.class_named(name, table)
            assert f"{kind.__module__}.{kind.__qualname__}" == f"surefit.{home}"


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**70), 2**70)
    | st.floats()
    | st.text()
    | st.integers(0, 2**64 - 1).map(np.uint64)
    | st.floats(width=32).map(np.float32)
    | st.floats().map(np.float64)
    | st.booleans().map(np.bool_)
    | arrays.arrays(
        st.sampled_from(["f4", "f8", "i2", "u8", "?", "U3"]),
        arrays.array_shapes(min_dims=0, min_side=0, max_side=3),
    )
    | st.lists(st.text() | st.tuples(st.integers(), st.integers())).map(
        lambda items: np.fromiter(items, object)
    ),
    lambda inner: (
        st.lists(inner)
        | st.lists(inner).map(tuple)
        | st.dictionaries(st.integers() | st.sampled_from(["tuple", "array"]), inner)
    ),
    max_leaves=8,
)


@given(VALUES)
def test_any_plain_value_survives_packing(value):
    packer = Packer()
    assert_same(value, Unpacker(packer.arrays.pop).unpack(packer.pack(value, "value")))


def test_column_names_and_object_labels_are_kept(tmp_path):
    frame = pd.DataFrame(X, columns=["âge", "</script>", "=1+1"])
    copy = reloaded(
        surefit.LogisticRegression(C=np.inf, class_weight={"no": 2.0}).fit(frame, LABELS.astype(object)),
        tmp_path,
    )
    assert list(copy.feature_names_in_) == list(frame)
    assert copy.classes_.dtype == object
    assert (copy.C, copy.class_weight) == (np.inf, {"no": 2.0})
    with pytest.raises(ValueError, match="feature names"):
        copy.predict(frame.iloc[:, ::-1])


def test_sparse_support_vectors_are_kept(tmp_path):
    rows = sparse.csr_matrix(np.where(X > 0, X, 0))
    model = surefit.SVC().fit(rows, LABELS)
    assert_same(model.decision_function(rows), reloaded(model, tmp_path).decision_function(rows))


def test_learning_carries_on_after_loading(tmp_path):
    model = surefit.GradientDescentRegressor(optimizer="adam", batch_size=8, random_state=0).partial_fit(
        X, TARGET
    )
    assert_same(reloaded(model, tmp_path).partial_fit(X, TARGET).coef_, model.partial_fit(X, TARGET).coef_)
    agent = surefit.QLearning(random_state=0).partial_fit("gridworld", 500)
    assert_same(
        reloaded(agent, tmp_path).partial_fit("gridworld", 500).q_table_,
        agent.partial_fit("gridworld", 500).q_table_,
    )


@pytest.mark.parametrize("make", [np.random.RandomState, np.random.default_rng])
def test_a_generator_is_saved_as_a_seed_and_left_untouched(make, tmp_path):
    model, twin = (surefit.KMeans(2, random_state=make(0)).fit(X) for _ in range(2))
    assert type(reloaded(model, tmp_path).random_state) is int
    assert model.random_state.random() == twin.random_state.random()


def test_the_same_model_gives_the_same_bytes_and_no_pickle(tmp_path):
    for name in "ab":
        save(fitted("KMeans")[0], tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    with zipfile.ZipFile(tmp_path / "a") as archive:
        manifest, *others = archive.namelist()
        assert manifest == "model.json"
        assert b"surefit.kmeans" not in archive.read(manifest)
        assert all(np.load(archive.open(name), allow_pickle=False).size for name in others)


class Custom(surefit.Ridge):
    pass


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (surefit.KMeans, "has not been fitted"),
        (lambda: Custom().fit(X, TARGET), "cannot save a Custom"),
        (lambda: make_pipeline(surefit.Ridge()).fit(X, TARGET), "cannot save a Pipeline"),
        (
            lambda: surefit.KMeans(2, init=lambda X, k, random_state: X[:k]).fit(X),
            "KMeans.init: it is a function",
        ),
    ],
)
def test_what_cannot_be_saved_is_refused_and_the_old_file_stays(make, message, tmp_path):
    path = tmp_path / "model.surefit"
    path.write_text("before")
    with pytest.raises(ValueError, match=message):
        save(make(), path)
    assert path.read_text() == "before"
    assert list(tmp_path.iterdir()) == [path]
