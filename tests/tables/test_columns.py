from datetime import date, datetime, time

import polars as pl
import pytest

from surefit.tables import read_table


def column(read, cells, sep=",", **options):
    return read(f"n{sep}x\n" + "".join(f'{i}{sep}"{cell}"\n' for i, cell in enumerate(cells)), **options)


JANUARY = [date(2024, 1, 2), date(2024, 1, 31)]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "12"], [1234.5, 12]),
        (["1.234,5", "12"], [1234.5, 12]),
        (["1 234,5", "1\xa0000"], [1234.5, 1000]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["1.234.567", "1.000"], [1234567, 1000]),
        (["1,234", "5"], [1234, 5]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["$1,200.50", "-$3", "($4.00)", "7"], [1200.5, -3, -4, 7]),
        (["15%", "2.5 %", "0"], [15, 2.5, 0]),
        (["−5", "１２", "+1e3", "2.5-"], [-5, 12, 1000, -2.5]),
        (["39.1 mm", "40 mm"], [39.1, 40]),
        (["118.45-", "3"], [-118.45, 3]),
        (["1 kg", "2 lb", "3 g"], ["1 kg", "2 lb", "3 g"]),
        (["1", "n/a", " ", "NaN", "#DIV/0!", "-", "None"], [1, *[None] * 6]),
        (["007", "12"], ["007", "12"]),
        (["1" * 25, "2" * 25], ["1" * 25, "2" * 25]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["0", "1", "2", "3+", "3+"], ["0", "1", "2", "3+", "3+"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
        (["DE", "NA", "FR", "n/a"], ["DE", "NA", "FR", None]),
        (["EMEA", "NA"], ["EMEA", "NA"]),
        (["M", "F", "NA"], ["M", "F", None]),
        (["YES", "NO", "NA"], ["YES", "NO", None]),
        (["None", " Mild ", "?"], ["None", "Mild", None]),
        (["2024-01-02", "2024-01-31"], JANUARY),
        (["02/01/2024", "31/01/2024"], JANUARY),
        (["1/2/24", "1/31/24"], JANUARY),
        (["2 Jan 2024", "January 31st, 2024"], JANUARY),
        (["02-JAN-24", "Wed, 2024/1/31"], JANUARY),
        (["02.01.2024", "?"], [JANUARY[0], None]),
        (["2024-01", "Feb 2024"], [date(2024, 1, 1), date(2024, 2, 1)]),
        (
            ["1/31/2024 12:05 AM", "2024-01-31T10:00:01.5+02:00"],
            [datetime(2024, 1, 31, 0, 5), datetime(2024, 1, 31, 8, 0, 1, 500000)],
        ),
        (["18.00.00", "6:30 pm", "00:01"], [time(18), time(18, 30), time(0, 1)]),
    ],
)
def test_cells_read_as_people_mean_them(read, cells, values):
    table = column(read, cells)
    assert table.column("x").to_list() == values
    assert table.cells["x"].to_list() == cells


@pytest.mark.parametrize(
    ("cells", "message", "option", "values"),
    [
        (["1,234", "5"], 'line 2: "x" holds "1,234".*--decimal', {"decimal": ","}, [1.234, 5]),
        (["1/2/2024"], "day first or month first", {"date_format": "mdy"}, JANUARY[:1]),
        (["1", "2", "ca. 3"], 'line 4: "x" holds "ca. 3" among numbers', {"na": "ca. 3"}, [1, 2, None]),
        (["1.5", "2.5", "3,5"], 'holds "3,5" among numbers', {"text": "x"}, ["1.5", "2.5", "3,5"]),
        (["15%", "0.2"], "line 3.*one unit", {"na": "0.2"}, [15, None]),
        (["$1", "€2"], "line 3.*one unit", {"text": "2"}, ["$1", "€2"]),
        (["2024-01-02", "2024-01-31", "2024-02-30"], "among dates", {"na": "2024-02-30"}, [*JANUARY, None]),
    ],
)
def test_an_uncertain_column_stays_text_until_an_option_settles_it(read, cells, message, option, values):
    table = column(read, cells, ";")
    assert table.frame["x"].to_list() == cells
    with pytest.raises(ValueError, match=message):
        table.column("x")
    with pytest.warns(UserWarning, match=message):
        read_table(table.path)
    assert column(read, cells, ";", **option).column("x").to_list() == values


def test_clear_columns_settle_ambiguous_ones(read):
    table = read("a;b;c;d\n1.234;2,5;01/02/2024;13/02/2024\n")
    assert table.frame.row(0) == (1234, 2.5, date(2024, 2, 1), date(2024, 2, 13))


def test_more_options(read):
    assert column(read, ["007", "12"], numeric="x").frame["x"].to_list() == [7, 12]
    assert column(read, ["DE", "NA"], na="NA").frame["x"].to_list() == ["DE", None]
    assert column(read, ["yes", "NA"], text="x").frame["x"].to_list() == ["yes", "NA"]
    assert column(read, ["20240102", "20240131"], date_format="%Y%m%d").frame.rows() == [*enumerate(JANUARY)]
    assert column(read, ["24/01/02", "24/01/31"], date_format="ymd").frame["x"].to_list() == JANUARY
    assert column(read, ["0", "0.0", "2"], na="X=0").frame.rows() == [(0, None), (1, None), (2, 2)]


@pytest.mark.parametrize(("last", "value"), [("2.5", 2.5), ("n/a", None), ('"1,000.5"', 1000.5)])
def test_types_are_judged_on_all_rows(read, last, value):
    frame = read("a,b\n" + "1,x\n" * 70_000 + f"{last},y\n").frame
    assert frame["a"].dtype.is_numeric()
    assert frame.row(-1) == (value, "y")


def test_a_long_column_of_labels_is_trimmed_to_its_end(read):
    assert read("a,b\n" + "1,x\n" * 20_000 + "2, x\n").frame["b"].unique().to_list() == ["x"]


def test_sentinels_are_named_with_their_remedy(read, said):
    text = "a,b,rise\n" + "".join(f"{i},{i + 50},{i - 9}\n" for i in range(40)) + "-200,-200,-9\n" * 3
    table = read(text)
    assert said(table).startswith('-200 fills 6 cells of "a" and "b"')
    assert said(table).endswith("--na=-200")
    assert read(text, na=-200).frame.null_count().row(0) == (3, 3, 0)


class TestLikeAnEarlierTable:
    def test_one_row_takes_the_conventions_that_were_settled(self, read):
        first = read("day;sum;cc;code;t\n31/01/2024;1,5;DE;A1;-200\n01/02/2024;2,5;FR;7;3\n", na="-200")
        later = read("T;CODE;cc;sum;day\n-200;7;NA;1.234;01/02/2024\n", like=first.dialect)
        assert later.frame.row(0) == (None, "7", "NA", 1234, date(2024, 2, 1))

    def test_what_the_file_itself_shows_comes_first(self, read):
        first = read("day;sum\n31/01/2024;1,5\n")
        later = read("day,sum\n01/31/2024,1.5\n01/02/2024,1.234\n", like=first.dialect)
        assert later.frame.row(1) == (date(2024, 1, 2), 1.234)

    def test_a_decimal_mark_does_not_carry_over_to_another_separator(self, read):
        points, commas = read("a,b\n1.5,2\n").dialect, read("a;b\n1,5;2\n").dialect
        assert read("a,b\n1.292,2\n", like=commas).frame["a"][0] == 1.292
        assert read("a\n1.292\n", like=commas).frame["a"][0] == 1292
        with pytest.raises(ValueError, match=r"may be 1292 or 1\.292"):
            read("a;b\n1,292;2\n", like=points).column("a")

    def test_serial_numbers_in_a_column_of_dates_are_named(self, read):
        later = read("a,b\n45133,1\n45134.5,2\n", like=read("a,b\n2024-01-31,2\n").dialect)
        with pytest.raises(ValueError, match=r'line 2: "a" holds "45133" where a date.*spreadsheet'):
            later.column("a")

    def test_a_file_with_no_header_gets_the_same_names(self, read):
        first = read("red,big\nred,small\n", names="colour,size")
        assert read("blue,big\n", like=first.dialect).frame.to_dicts() == [{"colour": "blue", "size": "big"}]

    def test_a_word_in_a_column_of_numbers_is_named(self, read):
        later = read("a,b\nten,1\n", like=read("a,b\n1,2\n").dialect)
        with pytest.raises(ValueError, match='line 2: "a" holds "ten" among numbers'):
            later.column("a")

    def test_an_empty_column_keeps_its_type(self, read):
        later = read("a,b,c\n,,1\n", like=read("a,b,c\n1.5,2024-01-31,2\n").dialect)
        assert later.frame.dtypes == [pl.Int64, pl.Date, pl.Int64]
