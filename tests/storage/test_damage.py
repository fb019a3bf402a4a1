"""A file that is damaged, altered, too new or too large is refused with a ValueError."""

import io
import json
import zipfile

import numpy as np
import pytest
from scipy import sparse

import surefit
from surefit import load, save
from surefit.storage import archive
from tests.storage.models import ESTIMATORS, LABELS, STUDIES, X, fitted


class Saved:
    """A model file's members, to be altered and packed again."""

    def __init__(self, model, folder):
        self.path = folder / "model.surefit"
        save(model, self.path)
        with zipfile.ZipFile(self.path) as file:
            self.members = {name: file.read(name) for name in file.namelist()}
        self.manifest = json.loads(self.members.pop("model.json"))

    def array(self, name):
        return np.load(io.BytesIO(self.members[name]))

    def load(self, **changes):
        with zipfile.ZipFile(self.path, "w") as file:
            for name, data in ({"model.json": json.dumps(self.manifest)} | self.members | changes).items():
                file.writestr(name, data)
        return load(self.path)


def npy(array):
    held = io.BytesIO()
    np.save(held, array, allow_pickle=True)
    return held.getvalue()


@pytest.fixture
def saved(tmp_path):
    return Saved(fitted("Ridge")[0], tmp_path)


def test_a_newer_format_asks_for_an_upgrade(saved):
    saved.manifest["format"] = 2
    with pytest.raises(ValueError, match=r"format 2.*upgrade"):
        saved.load()


def test_other_files_are_not_models(tmp_path):
    (tmp_path / "table.csv").write_text("a,b\n1,2\n")
    with zipfile.ZipFile(tmp_path / "book.xlsx", "w") as file:
        file.writestr("sheet.xml", "")
    for name in ("table.csv", "book.xlsx"):
        with pytest.raises(ValueError, match="not a surefit model"):
            load(tmp_path / name)
    with pytest.raises(ValueError, match="cannot read"):
        load(tmp_path / "absent.surefit")


def test_a_cut_or_flipped_file_is_refused_or_harmless(saved):
    whole, expected = saved.path.read_bytes(), fitted("Ridge")[0].predict(X)
    for length in range(0, len(whole), 37):
        saved.path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=r"damaged|not a surefit"):
            load(saved.path)
    refused = 0
    for place in range(len(whole)):
        saved.path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            model = load(saved.path)
        except ValueError:
            refused += 1
        else:
            np.testing.assert_array_equal(model.predict(X), expected)
    assert refused > len(whole) / 2


@pytest.mark.parametrize("limit", ["MAX_UNPACKED_BYTES", "MAX_MANIFEST_BYTES"])
def test_the_limits_hold_for_loading_and_for_saving(saved, monkeypatch, limit):
    monkeypatch.setattr(archive, limit, 100)
    with pytest.raises(ValueError, match="limit"):
        load(saved.path)
    with pytest.raises(ValueError, match="limit"):
        save(fitted("Ridge")[0], saved.path.with_name("other"))
    assert list(saved.path.parent.iterdir()) == [saved.path]


def test_a_pickled_or_oversized_array_is_refused_unread(saved):
    with pytest.raises(ValueError, match="holds object values"):
        saved.load(**{"arrays/0.npy": npy(np.array([{}]))})
    with pytest.raises(ValueError, match="size that its shape needs"):
        saved.load(
            **{"arrays/0.npy": npy(np.zeros(3)).replace(b"(3,), }" + b" " * 12, b"(3000000000000,), }")}
        )
    with pytest.raises(ValueError, match="damaged"):
        saved.load(**{"arrays/0.npy": npy(np.zeros(3)).replace(b"}", b"(")})


def test_only_listed_classes_and_fitted_attributes_are_built(saved):
    model = saved.manifest["model"]
    for name in ("_check_fitted_state", "predict", "__class__", "alpha"):
        model["state"][name] = None
        with pytest.raises(ValueError, match="not a fitted attribute"):
            saved.load()
        del model["state"][name]
    model["estimator"] = "pathlib.Path"
    with pytest.raises(ValueError, match="does not know"):
        saved.load()


def test_endless_nesting_is_refused(saved):
    with pytest.raises(ValueError, match="damaged"):
        saved.load(**{"model.json": "[" * 100_000})


def test_a_sparse_index_out_of_range_is_refused(tmp_path):
    saved = Saved(surefit.SVC().fit(sparse.csr_array(X), LABELS), tmp_path)
    name = saved.manifest["model"]["state"]["support_vectors_"]["csr"][1]["array"]
    with pytest.raises(ValueError, match="sparse matrix"):
        saved.load(**{name: npy(saved.array(name) + 1)})


def test_an_encoding_must_fit_its_estimator(tmp_path):
    saved = Saved(fitted("linear")[0], tmp_path)
    saved.manifest["model"]["fields"]["encoding"]["fields"]["features"]["tuple"].pop()
    with pytest.raises(ValueError, match="number of features"):
        saved.load()


@pytest.mark.parametrize("name", [*ESTIMATORS, *STUDIES])
def test_an_altered_array_is_refused_unless_prediction_never_reads_it(name, tmp_path):
    model, inputs = fitted(name)
    saved, expected, refused = Saved(model, tmp_path), list(model.predict(inputs)), 0
    for member in saved.members:
        array = np.atleast_1d(saved.array(member))
        changes = [array[:-1], array[..., :-1], array[None]] if array.size else []
        for changed in changes + ([array + 10**6, array - 10**6] if array.dtype.kind == "i" else []):
            try:
                altered = saved.load(**{member: npy(changed)})
            except ValueError:
                refused += 1
            else:
                assert list(altered.predict(inputs)) == expected, (member, changed.shape)
    assert refused >= 3
