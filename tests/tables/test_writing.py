import os
import zipfile

import polars as pl
import pytest

from surefit.tables import atomic_write, beside, check_outputs, read_table, write_beside, write_table

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\t=1"]
HARMLESS = ["-5", "+1", "-1.5e-3", "-5%", "-", "a=b", "[bold]", "http://example.org"]


def test_only_formulas_get_an_apostrophe_in_csv(tmp_path):
    write_table(pl.DataFrame({"=name": FORMULAS + HARMLESS, "n": -5}), tmp_path / "out.csv")
    written = pl.read_csv(tmp_path / "out.csv")
    assert written["'=name"].to_list() == [f"'{text}" for text in FORMULAS] + HARMLESS
    assert set(written["n"]) == {-5}


def test_text_stays_text_in_excel(tmp_path):
    texts = ["=1+1", "{=A1}", "007", "http://example.org", "<r>x</r>"]
    write_table(pl.DataFrame({"=name": texts, "big": 2**60 + 1}), tmp_path / "out.xlsx")
    sheet = zipfile.ZipFile(tmp_path / "out.xlsx").read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet
    assert b"hyperlink" not in sheet
    assert read_table(tmp_path / "out.xlsx").to_dict(as_series=False) == {
        "=name": texts,
        "big": [2**60 + 1] * 5,
    }


def test_cells_come_back_unchanged(read, tmp_path):
    table = read('id,x,n,note,Prediction\n007,1.50,+1," a, b",old\n008,2e3,NA,,old\n')
    added = pl.DataFrame({"prediction": [0.5, 1.5]})
    write_beside(table, added, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines() == [
        "id,x,n,note,Prediction,prediction_2",
        '007,1.50,+1," a, b",old,0.5',
        "008,2e3,NA,,old,1.5",
    ]
    assert beside(table, added).row(1) == ("008", 2000, "NA", None, "old", 1.5)


def test_decimal_commas_are_answered_in_kind(read, capsysbinary):
    write_beside(read("a;b\n1,5;-2,5\n"), pl.DataFrame({"p": [0.25]}), "-")
    assert capsysbinary.readouterr().out == b"a;b;p\n1,5;-2,5;0,25\n"


def test_an_input_is_never_overwritten(read, tmp_path):
    table = read("a,b\n1,2\n")
    os.symlink(table.path, tmp_path / "soft.csv")
    os.link(table.path, tmp_path / "hard.csv")
    for name in ("sales.csv", "soft.csv", "hard.csv"):
        with pytest.raises(ValueError, match="would overwrite the input"):
            write_beside(table, pl.DataFrame({"p": [1]}), tmp_path / name)
    assert table.path.read_text() == "a,b\n1,2\n"


def test_impossible_outputs_are_refused_early(tmp_path):
    for names, message in [(["a", "./a"], "both named"), (["no/a"], "no folder"), (["."], "is a folder")]:
        with pytest.raises(ValueError, match=message):
            check_outputs([tmp_path / name for name in names])
    with pytest.raises(ValueError, match=r"\.parquet"):
        write_table(pl.DataFrame({"a": [1]}), tmp_path / "out.json")
    with pytest.raises(ValueError, match="too long for a sheet"):
        write_table(pl.DataFrame({"a": ["x" * 40_000]}), tmp_path / "out.xlsx")
    assert list(tmp_path.iterdir()) == []


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "out.txt"
    path.write_text("old")
    path.chmod(0o600)

    def write(text, error=None):
        with atomic_write(path) as partial:
            partial.write_text(text)
            if error:
                raise error

    with pytest.raises(KeyboardInterrupt):
        write("half", KeyboardInterrupt())
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])
    write("new")
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)
