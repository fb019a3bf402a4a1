import gzip
import http.server
import io
import subprocess
import sys
import threading
from datetime import date, datetime, time

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from surefit.tables import ReadOptions, limits, open_table, read_table

TEXT = b"a,b\n1,2\n3,4\n"


@pytest.fixture
def server(monkeypatch):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            body = gzip.compress(TEXT) if "gz" in self.path else TEXT
            self.send_response(404 if "absent" in self.path else 200)
            self.send_header("Content-Length", str(len(body) + ("cut" in self.path)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


def test_urls(server):
    table = open_table(f"{server}/my table.csv.gz?token=secret")
    assert table.frame.rows() == [(1, 2), (3, 4)]
    assert "secret" not in table.source
    for path, message in [("absent.csv", "404"), ("cut.csv", "stopped after 12 of 13 bytes")]:
        with pytest.raises(ValueError, match=message):
            read_table(f"{server}/{path}")


def test_standard_input_is_read_without_the_heavy_libraries():
    script = (
        "import sys, surefit; print(surefit.read_table('-').rows(), "
        "{'numba', 'sklearn', 'scipy', 'pandas'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], input=TEXT, capture_output=True, check=True)
    assert done.stdout.strip() == b"[(1, 2), (3, 4)] set()"


def test_an_absent_file_is_named(tmp_path):
    with pytest.raises(ValueError, match=r"cannot read .*gone\.csv"):
        read_table(tmp_path / "gone.csv")


def test_unpacking_stops_at_the_limit(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 1000)
    for packed in (gzip.compress(TEXT * 100), workbook({"A": [["a"], [1]]})):
        with pytest.raises(ValueError, match="more than the limit"):
            read(packed)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_accents_survive(read, encoding):
    assert read("ville;prix €\nOrléans;3\nSète;4\n".encode(encoding)).frame.to_dict(as_series=False) == {
        "ville": ["Orléans", "Sète"],
        "prix €": [3, 4],
    }


def test_symbols_in_utf8_are_not_taken_for_another_encoding(read):
    assert read("x,y\n−118.45,€2\n−121.64,€3\n").frame.rows() == [(-118.45, 2), (-121.64, 3)]


def workbook(sheets):
    held = io.BytesIO()
    with xlsxwriter.Workbook(held, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for i, row in enumerate(rows):
                sheet.write_row(i, 1, row)
    return held.getvalue()


def test_a_sheet_keeps_its_types_and_every_digit(read, said):
    rows = [
        ["Readings"],
        [],
        ["id", "day", "hour", "level", "n", "cc"],
        ["007", date(2024, 1, 2), time(18), 1e-12, 1, "NA"],
        ["008", date(2024, 1, 3), time(19), "n/a", 2, "DE"],
        ["009", date(2024, 1, 4), time(20), 1 / 3, 3, "FR"],
        ["Total", None, None, None, 6],
    ]
    table = read(workbook({"Cover": [["Our report"]], "Data": rows}))
    assert table.frame.rows() == [tuple(None if cell == "n/a" else cell for cell in row) for row in rows[3:6]]
    assert table.where(0).endswith("row 4")
    assert 'read the sheet "Data", not "Cover" (--sheet)' in said(table)


def test_sheets_are_chosen_by_name_or_position(read):
    book = workbook({"North": [["a", "b"], [1, 2]], "South": [["a", "b"], [3, 4]]})
    assert [read(book, sheet=sheet).frame.item(0, 0) for sheet in (None, "south", 2, "1")] == [1, 3, 3, 1]
    with pytest.raises(ValueError, match='no sheet "Suoth"; did you mean "South"'):
        read(book, sheet="Suoth")


def test_libsvm(read):
    first = read("+1 1:0.5 3:-2e1 # a comment\n\n-1\n-1 2:7\n")
    assert first.frame.rows() == [(1, 0.5, 0, -20), (-1, 0, 0, 0), (-1, 0, 7, 0)]
    assert first.lines.tolist() == [1, 3, 4]
    assert read("1 1:2\n", like=first.dialect).frame.to_dicts() == [{"label": 1, "x1": 2, "x2": 0, "x3": 0}]
    for text, message in [
        ("1 1:2\n1 2:x\n", 'line 2: "2:x" is not index:value'),
        ("1 99999999:1\n", "limit"),
    ]:
        with pytest.raises(ValueError, match=message):
            read(text)


def test_frames_enter_like_files():
    frame = pd.DataFrame(
        {
            " x ": [1.5, np.nan],
            "mixed": [1, "n/a"],
            "kind": pd.Categorical(["a", None]),
            "when": pd.to_datetime(["2024-01-31 12:00+01:00", None]),
            3: pd.array([1, None], dtype="Int64"),
        },
        index=pd.Index(["007", "008"], name="id"),
    )
    table = open_table(frame)
    assert table.frame.columns == ["id", "x", "mixed", "kind", "when", "3"]
    assert table.frame.rows() == [("007", 1.5, 1, "a", datetime(2024, 1, 31, 11), 1), ("008", *[None] * 5)]
    lazy = pl.LazyFrame({"x": [float("nan"), -200.0, 1.0]})
    assert open_table(lazy, ReadOptions(na=["-200"])).frame["x"].to_list() == [None, None, 1]
    assert open_table(table) is table


@pytest.mark.parametrize(
    ("name", "shape", "missing"),
    [
        ("tables/AirQualityUCI.csv", (9357, 15), 0),
        ("tables/AirQualityUCI.xlsx", (9357, 15), 0),
        ("tables/Folds5x2_pp.xlsx", (9568, 5), 0),
        ("tables/Howell1.csv", (544, 4), 0),
        ("tables/Mall_Customers.csv", (200, 5), 0),
        ("tables/Telco-Customer-Churn.csv", (7043, 21), 11),
        ("tables/adult.data.gz", (32561, 15), 4262),
        ("tables/adult.test.gz", (16281, 15), 2203),
        ("tables/diabetes.csv", (768, 9), 0),
        ("tables/housing.csv", (20640, 10), 207),
        ("tables/penguins.csv", (344, 8), 19),
        ("tables/penguins_raw.csv", (344, 17), 336),
        ("tables/pima-indians-diabetes.data.csv", (768, 9), 0),
        ("tables/titanic.csv", (891, 12), 866),
        ("tables/wholesale_customers.csv", (440, 8), 0),
        ("tables/winequality-red.csv", (1599, 12), 0),
        ("tables/winequality-white.csv", (4898, 12), 0),
        ("geo/earthquakes-23k.csv", (23412, 4), 0),
        ("svm/heart_scale", (270, 14), 0),
        ("svm/shuttle.tst", (14500, 10), 0),
    ],
)
def test_public_tables(data, name, shape, missing):
    table = open_table(data / name)
    assert (table.frame.shape, sum(table.frame.null_count().row(0)), table.problems) == (shape, missing, {})


def test_public_quirks(data):
    assert (read_table(data / "geo/rg_cities1000.csv.gz")["cc"] == "NA").sum() == 43
    assert read_table(data / "geo/earthquakes-23k.csv").item(0, "Date") == datetime(1965, 1, 2)
    text, sheet = (read_table(data / f"tables/AirQualityUCI.{kind}", na="-200") for kind in ("csv", "xlsx"))
    assert text["Date", "Time", "CO(GT)"].equals(sheet["Date", "Time", "CO(GT)"])
    assert text["NMHC(GT)"].null_count() == 8443
