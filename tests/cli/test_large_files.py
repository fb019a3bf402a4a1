"""Large files, made so by a small threshold, against the same files in memory."""

import json
import shutil
import tempfile
from collections import namedtuple
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from surefit import studies
from surefit.compute import mapped, progress
from surefit.tables import LargeTable, ReadOptions, large_table, open_large, open_table, read_table, spool

ROWS, LATE = 3000, 2700


@pytest.fixture
def streaming(monkeypatch):
    """Pieces of some 400 rows, a sample of a tenth of them, and spans of a few hundred."""

    @contextmanager
    def switch():
        with monkeypatch.context() as patch:
            patch.setenv("SUREFIT_LARGE_BYTES", "1")
            patch.setattr("surefit.tables.limits.piece_bytes", lambda: 20_000)
            patch.setattr("surefit.tables.limits.MAX_CATEGORIES", 100)
            patch.setattr(large_table, "_SAMPLE_CELLS", 1)
            patch.setattr(mapped, "_LEAST_BYTES", 1)
            patch.setattr(spool, "_SPAN_BYTES", 2**13)
            yield

    return switch


@pytest.fixture
def cells():
    rng = np.random.default_rng(0)
    area, kind = rng.uniform(20, 200, ROWS), rng.choice(["flat", "house", "shop"], ROWS)
    sales = 3 * area + 50 * (kind == "shop") + rng.normal(0, 40, ROWS)
    return {
        "n": [str(i) for i in range(ROWS)],
        "area": [f"{value:.2f}" for value in area],
        "staff": [str(value) for value in rng.integers(1, 900, ROWS)],
        "kind": kind.tolist(),
        "day": [f"{1 + i % 28:02}/{1 + i // 300:02}/2024" for i in range(ROWS)],
        "sales": [f"{value:.1f}" for value in sales],
        "open": ["yes" if value > 110 else "no" for value in area + rng.normal(0, 50, ROWS)],
    }


@pytest.fixture
def save(tmp_path):
    def write(cells, name="big.csv", rows=slice(None), sep=",", before="", after="", end="\n"):
        lines = [sep.join(cells), *[sep.join(row) for row in zip(*cells.values(), strict=True)][rows]]
        (tmp_path / name).write_bytes((before + end.join(lines) + end + after).encode())
        return str(tmp_path / name)

    return write


def assert_same_fit(large, small):
    assert isinstance(large.table, LargeTable)
    assert large.numbers["rows"] == small.numbers["rows"]
    assert large.model.encoding.feature_names == small.model.encoding.feature_names
    assert [role.role for role in large.model.encoding.roles] == [r.role for r in small.model.encoding.roles]
    assert large.model.encoding.features == small.model.encoding.features
    for part in ("estimate", "low", "high"):
        np.testing.assert_allclose(
            getattr(large.coefficients, part), getattr(small.coefficients, part), rtol=1e-5, atol=1e-8
        )


def late(column, value, count=1):
    def change(cells):
        cells[column][LATE : LATE + count] = [value] * count

    return change


def blank_until_late(column, value=""):
    def change(cells):
        cells[column][:LATE] = [value] * LATE

    return change


@pytest.mark.parametrize(
    "change",
    [
        late("kind", "barn", 6),
        late("kind", '"two\nlines"', 250),
        late("area", "n/a", 6),
        late("staff", "2.5"),
        late("sales", "", 300),
        blank_until_late("area"),
        blank_until_late("sales"),
        blank_until_late("kind", "7"),
        lambda cells: cells.update(rare=["0"] * LATE + ["1"] + ["0"] * (ROWS - LATE - 1)),
        lambda cells: cells.update(day=sorted(cells["day"])),
    ],
)
def test_what_comes_late_is_fitted_as_in_memory(cells, save, streaming, change):
    change(cells)
    path = save(cells)
    small = studies.linear(path, "sales", folds=2)
    with streaming():
        large = studies.linear(path, "sales")
    assert_same_fit(large, small)
    assert [n for n in large.notes if n.startswith("Left")] == [
        n for n in small.notes if n.startswith("Left")
    ]
    assert len(large.y) == small.numbers["rows"] // 5
    assert large.numbers["r2"] == pytest.approx(small.numbers["r2"], abs=0.1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (late("area", "closed"), '"area" holds "closed" among numbers'),
        (late("sales", "soon"), '"sales" holds "soon" among numbers'),
        (late("area", "inf"), '"area" holds "inf"'),
        (late("day", "12/31/2024"), '"day" holds "12/31/2024"'),
        (late("kind", "flat,new"), "8 cells where the table has 7"),
        (late("kind", '"flat'), "a quotation mark is never closed"),
    ],
)
def test_a_late_fault_is_named_by_file_line_and_column(cells, save, streaming, change, message):
    model = studies.linear(save(cells), "sales", folds=2)
    change(cells)
    path = save(cells)
    for command in (lambda: studies.linear(path, "sales"), lambda: studies.evaluate(model, path)):
        with streaming(), pytest.raises(ValueError, match=f"big.csv, line {LATE + 2}: {message}"):
            command()


@pytest.mark.parametrize(("early", "later"), [("1.5", "2,5"), ("$5", "€5"), ("13/01/2024", "01/13/2024")])
def test_a_convention_cannot_change_between_pieces(save, streaming, tmp_path, early, later):
    save(
        {"x": [""] * 300 + [early] * 9 if "$" not in early else [early] * 309, "y": ["1"] * 309},
        "a.csv",
        sep=";",
    )
    save({"x": [later] * 900, "y": ["1"] * 900}, "b.csv", sep=";")
    with streaming():
        *_, last = open_large(tmp_path / "*.csv", ReadOptions()).pieces("")
    with pytest.raises(ValueError, match=r'b\.csv, line 2: "x" holds'):
        last.column("x")


def test_pieces_hold_the_rows_and_lines_of_an_awkward_file(cells, save, streaming):
    cells["area"] = [cell.replace(".", ",") for cell in cells["area"]]
    cells["kind"][::7] = ['"a;\n""b"""'] * len(cells["kind"][::7])
    cells["open"][LATE] = "yes\r\n\r\n1;2,5"
    path = save(cells, sep=";", before="\ufeffShops\r\n\r\n", after="Total;1;2\r\n", end="\r\n")
    whole = open_table(path)
    with streaming():
        large = open_large(path, ReadOptions())
        pieces = list(large.pieces(""))
    assert len(pieces) > 4
    assert_frame_equal(pl.concat(piece.cells for piece in pieces), whole.cells)
    assert_frame_equal(pl.concat(piece.frame for piece in pieces), whole.frame)
    assert np.concatenate([piece.lines for piece in pieces]).tolist() == whole.lines.tolist()
    assert {note for note in large.notes if note.warning} == {note for note in whole.notes if note.warning}


def test_late_bytes_that_are_not_utf8_are_refused(tmp_path, streaming):
    (tmp_path / "big.csv").write_bytes(b"x,y\n" + (b"1," + b"a" * 97 + b"\n") * 3000 + b"2,caf\xe9\n")
    with streaming(), pytest.raises(ValueError, match=r"big\.csv, line 3002: the text is not UTF-8"):
        studies.kmeans(tmp_path / "big.csv", 2)


@pytest.mark.parametrize("choices", [{"positive": "no"}, {"ridge": 1.0}, {"separated": True}])
def test_a_file_sorted_by_its_class(cells, tmp_path, streaming, choices):
    frame = pl.DataFrame(cells).drop("n").sort("open")
    if choices.pop("separated", False):
        frame = frame.with_columns(
            kind=pl.when(pl.int_range(ROWS) < 30).then(pl.lit("barn")).otherwise("kind")
        )
    frame.write_csv(path := tmp_path / "big.csv")
    small = studies.logistic(path, "open", folds=2, **choices)
    with streaming():
        large = studies.logistic(path, "open", **choices)
    assert_same_fit(large, small)
    assert large.numbers["auc"] == pytest.approx(small.numbers["auc"], abs=0.04)
    assert "one hold-out of 600 rows" in large.notes[-1]


def test_a_class_of_one_late_row_is_learned(cells, save, streaming):
    cells["open"][LATE] = "burnt"
    with streaming():
        study = studies.logistic(save(cells), "open", ridge=1.0, folds=100)
    assert study.classes == ("burnt", "no", "yes")
    assert any('No held-out row is "burnt"' in warning for warning in study.warnings)


def test_clusters_and_their_labels(cells, save, streaming, run):
    cells["area"][LATE], cells["staff"][:9] = "900.5", [""] * 9
    save(cells)
    small = json.loads(run("kmeans big.csv -k 3 --labels small.csv --json").out)
    with streaming():
        large = json.loads(run("kmeans big.csv -k 3 --labels large.csv --json").out)
    assert Path("large.csv").read_bytes() == Path("small.csv").read_bytes()
    assert large["numbers"] == pytest.approx(small["numbers"])
    for title in ("Clusters", "Means by cluster", "Outliers"):
        for one, other in zip(
            large["exhibits"][title]["rows"], small["exhibits"][title]["rows"], strict=True
        ):
            assert one == pytest.approx(other)


@pytest.mark.parametrize(
    "fit", ["linear big.csv -t sales", "logistic big.csv -t open", "kmeans big.csv -k 2"]
)
def test_predictions_and_scores_are_those_of_memory(cells, save, streaming, run, fit):
    save(cells)
    with streaming():
        assert run(f"{fit} -o model --no-report").status == 0
    cells["kind"][5], cells["kind"][LATE], cells["area"][LATE], cells["staff"][LATE] = (
        "barn",
        "barn",
        "",
        "n/a",
    )
    cells["area"][9], cells["n"][LATE], cells["open"][9] = "5000", "2.5", ""
    save(cells, "new.csv")

    def results():
        written = run("predict model.surefit new.csv -o out.parquet")
        assert written.status == 0
        scores = json.loads(run("evaluate model.surefit new.csv --json").out)
        return run("predict model.surefit new.csv"), pl.read_parquet("out.parquet"), scores

    printed, frame, scores = results()
    with streaming():
        large_printed, large_frame, large_scores = results()
        assert run("predict model.surefit new.csv --strict")[:2] == (3, "")
    assert_frame_equal(large_frame, frame)
    assert_frame_equal(
        *(pl.read_csv(p.out.encode(), infer_schema_length=None) for p in (large_printed, printed))
    )
    assert set(large_printed.err.splitlines()) == set(printed.err.splitlines())
    assert large_scores["warnings"] == scores["warnings"]
    for name, value in scores["numbers"].items():
        if name != "confusion":
            assert large_scores["numbers"][name] == pytest.approx(
                value, abs=0.05 * (name == "silhouette") + 1e-9
            )
    assert large_scores["numbers"].get("confusion") == scores["numbers"].get("confusion")


def test_a_failed_prediction_writes_nothing(cells, save, streaming, run, tmp_path):
    save(cells)
    run("linear big.csv -t sales -o model --no-report")
    cells["area"][LATE] = "closed"
    save(cells)
    before = set(tmp_path.iterdir())
    with streaming():
        for output in ("-", "out.csv", "out.parquet", "out.xlsx"):
            assert run(f"predict model.surefit big.csv -o {output}")[:2] == (2, "")
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize("pattern", ["part-*.csv", "part-*.parquet", "whole.parquet"])
def test_globs_and_parquet_give_the_one_file(cells, save, streaming, tmp_path, pattern):
    cells["area"][LATE] = "n/a"
    one = studies.linear(save(cells), "sales", folds=2)
    one.table.frame.write_parquet(tmp_path / "whole.parquet", row_group_size=700)
    for number, rows in enumerate([slice(1000), slice(1000, 1001), slice(1001, None)]):
        save(dict(reversed(cells.items())) if number == 2 else cells, f"part-{number}.csv", rows)
        one.table.frame[rows].write_parquet(tmp_path / f"part-{number}.parquet")
    assert_frame_equal(read_table(tmp_path / pattern), one.table.frame)
    with streaming():
        assert_same_fit(studies.linear(tmp_path / pattern, "sales"), one)


@pytest.mark.parametrize("large", [False, True])
def test_a_glob_names_the_file_at_fault_and_spares_its_files(cells, save, streaming, run, large):
    cells["area"][LATE] = "closed"
    save(cells, "part-1.csv", slice(2000))
    save(cells, "part-2.csv", slice(2000, None))
    save({name: cells[name] for name in ("n", "area", "staff", "kind", "sales")}, "part-a.csv", slice(9))
    with streaming() if large else tempfile.TemporaryDirectory():
        assert 'part-2.csv, line 702: "area" holds "closed"' in run("linear part-[12].csv -t sales").err
        assert 'part-a.csv, line 2: there is no column "day"' in run("linear part-*.csv -t sales").err
        assert "would overwrite the input" in run("kmeans part-*.csv --labels part-2.csv").err
        assert "no file matches" in run("kmeans nothing-*.csv").err


def test_too_little_disk_is_refused_before_anything_is_written(cells, save, streaming, run, monkeypatch):
    save(cells)
    run("linear big.csv -t sales -o model --no-report")
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: namedtuple("Usage", "free")(100_000))
    monkeypatch.setattr(spool.Spool, "add", None)
    with streaming():
        assert "GB free; set TMPDIR" in run("linear big.csv -t sales").err
        assert "GB free; write to another disk" in run("predict model.surefit big.csv -o out.csv").err


def test_progress_shows_and_temporary_files_have_no_name(cells, save, streaming, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    updates = []

    class Watcher:
        def compiling(self):
            pass

        @contextmanager
        def task(self, name, total):
            yield lambda done, note: updates.append((name, list(scratch.iterdir())))

    with streaming(), progress.watched_by(Watcher()):
        studies.linear(save(cells), "sales")
    assert {"Learning the columns", "Reading the rows", "Encoding the rows"} <= {name for name, _ in updates}
    assert not any(files for _, files in updates)


def test_a_column_with_no_name_and_few_values(cells, save, streaming):
    cells[""] = [""] * ROWS
    cells[""][LATE] = "checked"
    with streaming(), pytest.raises(ValueError, match=f'line {LATE + 2}: there is a column "column_8"'):
        studies.linear(save(cells), "sales")
    cells[""][300] = "checked"
    small = studies.linear(save(cells), "sales", folds=2)
    with streaming():
        assert_same_fit(studies.linear(save(cells), "sales"), small)
