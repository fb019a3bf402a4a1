"""Random tables, saved in random ways, read back as they were."""

import csv
import gzip
import io
from datetime import date

import polars as pl
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from surefit.tables import open_table, write_table

WORDS = st.sampled_from(["red", "New York", "Smith, J.", "a;b", 'the "big" one', "two\nlines", "café", "x|y"])
KINDS = {
    "whole": st.integers(-(10**7), 10**7),
    "real": st.integers(-(10**8), 10**8).map(lambda cents: cents / 100),
    "word": WORDS,
    "day": st.dates(date(1970, 1, 1), date(2060, 1, 1)),
}
#: A first row that leaves no doubt about the conventions.
CLEAR = {"whole": 7, "real": 1234.56, "word": "plain", "day": date(2024, 1, 31)}


@st.composite
def tables(draw):
    kinds = ["real", *draw(st.lists(st.sampled_from(list(KINDS)), min_size=1, max_size=5))]
    row = st.tuples(KINDS["real"], *(st.none() | KINDS[kind] for kind in kinds[1:]))
    rows = [tuple(CLEAR[kind] for kind in kinds), *draw(st.lists(row, min_size=2, max_size=12))]
    return [f"{kind} {j}" for j, kind in enumerate(kinds)], rows


@st.composite
def saved(draw, names, rows):
    def pick(*choices):
        return draw(st.sampled_from(choices))

    sep, marks, grouping = pick(",", ";", "\t", "|"), pick(",.", ".,", " ,", "'."), pick("", ",")
    missing, day = pick("", "NA", "n/a", "?", "NULL"), pick("%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d %b %Y")

    def spelled(cell):
        if isinstance(cell, int | float):
            plain = format(cell, grouping + (".2f" if isinstance(cell, float) else ""))
            return plain.translate(str.maketrans(",.", marks))
        return missing if cell is None else cell.strftime(day) if isinstance(cell, date) else cell

    text = io.StringIO()
    writer = csv.writer(text, delimiter=sep, lineterminator=pick("\n", "\r\n"), quoting=pick(0, 1))
    writer.writerows(pick([], [["Yearly report"], []], [["Yearly report"] + [""] * (len(names) - 1)]))
    extra = pick([], [""])
    writer.writerows([*map(spelled, row), *extra] for row in [names, *rows])
    writer.writerows(pick([], [[]], [[""] * len(names)]))
    data = text.getvalue().encode(pick("utf-8", "utf-8-sig", "utf-16", "cp1252"))
    return pick(bytes, gzip.compress)(data)


def test_a_title_is_skipped_above_rows_that_are_mostly_gaps():
    read = open_table(io.BytesIO(b"Yearly report,\nprice,count\n1234.56,7\n60.97,\n200.00,\n0.00,\n"))
    assert (read.frame.columns, len(read)) == (["price", "count"], 4)


@settings(max_examples=120, phases=[Phase.generate])  # shrinking a failure takes minutes
@given(tables(), st.data())
def test_any_dialect_reads_back(table, data):
    names, rows = table
    read = open_table(io.BytesIO(data.draw(saved(names, rows))))
    assert (read.frame.columns, read.frame.rows()) == (names, rows)


@given(tables(), st.sampled_from(["csv", "TSV", "csv.gz", "xlsx", "parquet"]))
def test_what_is_written_reads_back(tmp_path_factory, table, extension):
    names, rows = table
    path = tmp_path_factory.mktemp("out") / f"table.{extension}"
    write_table(pl.DataFrame(rows, schema=names, orient="row"), path)
    assert open_table(path).frame.rows() == rows


@settings(max_examples=300)
@given(st.text('01.,;-:/ \t\n\r"aNA%$', max_size=40))
def test_any_text_is_read_or_refused_with_a_message(text):
    try:
        table = open_table(io.StringIO(text))
    except ValueError as error:
        message = str(error)
    else:
        assert table.cells.shape == table.frame.shape == (len(table.lines), len(table.dialect.columns))
        return
    assert message.startswith("the stream")
