import pytest

from surefit.tables import limits

CLEAN = "town,size,price\nAyr,1,2.5\nEly,2,3.5\nRye,3,4.25\n"
ROWS = [("Ayr", 1, 2.5), ("Ely", 2, 3.5), ("Rye", 3, 4.25)]
BODY = CLEAN.partition("\n")[2]

SAVED_OTHERWISE = {
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned with spaces": CLEAN.replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "quotes after spaces": 'town, size, price\n"Ayr", "1", "2.5"\n"Ely", "2", "3.5"\n"Rye", "3", "4.25"\n',
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "doubled returns": CLEAN.replace("\n", "\r\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "utf-16": CLEAN.encode("utf-16"),
    "title": "Prices, by town\n\n" + CLEAN.replace("Ayr", '"Ayr"'),
    "padded title": "Prices,,\n,,\n" + CLEAN,
    "title with an odd quote": 'Pipes of 5" bore\n' + CLEAN,
    "export details": "Exported,2024-01-31\nRows,3\n\n" + CLEAN,
    "comments": "# made by a script, v2, by hand, twice\n" + CLEAN,
    "group names": ",Measures,\n" + CLEAN,
    "units": "town,size,price\n,m2,EUR\n" + BODY,
    "excel's hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "ruled": "|town|size|price|\n|---|--:|--:|\n| Ayr | 1 | 2.5 |\n| Ely | 2 | 3.5 |\n| Rye | 3 | 4.25 |",
    "empty rows": "\n" + CLEAN.replace("2.5\n", "2.5\n\n  \n") + ",,\n",
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "one trailing separator": CLEAN.replace("3.5", "3.5,"),
    "total": CLEAN + "Total,6,10.25\n",
    "footnote": CLEAN + "\nFigures are provisional\n",
    "code fence": f"```csv\n{CLEAN}```\n",
    "files joined": CLEAN.replace("Ely", "town,size,price\nEly"),
}


@pytest.mark.parametrize("way", SAVED_OTHERWISE)
def test_a_table_saved_another_way_reads_the_same(read, way):
    table = read(SAVED_OTHERWISE[way])
    assert table.frame.columns == ["town", "size", "price"]
    assert table.frame.rows() == ROWS
    assert table.cells.shape == (3, 3)


@pytest.mark.parametrize(
    ("way", "option"),
    [
        ("semicolons", "--sep"),
        ("decimal commas", "--decimal"),
        ("title", "--skip"),
        ("units", "--header"),
        ("total", "--skip-footer"),
        ("empty rows", "3 empty rows"),
    ],
)
def test_each_guess_is_told_with_its_option(read, said, way, option):
    assert option in said(read(SAVED_OTHERWISE[way]))


def test_a_clean_file_needs_no_notes(read):
    assert read(CLEAN).notes == ()


def test_options_override_the_guesses(read):
    assert len(read(SAVED_OTHERWISE["total"], skip_footer=0)) == 4
    assert read(CLEAN, skip_footer=1).frame.rows() == ROWS[:2]
    assert read(CLEAN, skip=2).frame.rows() == ROWS[1:]
    assert read(CLEAN, header=False).frame.row(0) == ("town", "size", "price")
    assert read("1,2\n3,4\n", header=True).frame.to_dict(as_series=False) == {"1": [3], "2": [4]}
    assert read(CLEAN, sep="tab").frame.width == 1
    assert read(CLEAN, names="a,b,c").frame.rows() == read(BODY, names="a,b,c").frame.rows() == ROWS
    with pytest.raises(ValueError, match=r"--names gives 2 names, but .* has 3 columns"):
        read(BODY, names="a,b")


@pytest.mark.parametrize(
    ("text", "names", "height"),
    [
        (BODY, ["column_1", "column_2", "column_3"], 3),
        ("1,,\n2,3,4\n5,6,7\n", ["column_1", "column_2", "column_3"], 3),
        ("NA,1\n2,3\n4,5\n", ["column_1", "column_2"], 3),
        ("1,5;2,5\n3,5;4,5\n", ["column_1", "column_2"], 2),
        ("red,big\nblue,big\nred,small\n", ["column_1", "column_2"], 3),
        ("colour,size\nred,big\nblue,big\n", ["colour", "size"], 2),
        ("town,1990,2000\nAyr,5,7\nEly,9,3\n", ["town", "1990", "2000"], 2),
        ("0,1,2\n5,7,1\n9,3,1\n", ["0", "1", "2"], 2),
        (",a,a\n0,1,2\n1,3,4\n", ["column_1", "a", "a_2"], 2),
        ('"a","b"\n"r1",1,2\n"r2",3,4\n', ["column_1", "a", "b"], 2),
        ("price\n1,5\n2,5\n3\n", ["price"], 3),
        ("town\nNew York\nSan Jose\n", ["town"], 2),
        ("when\n2024-01-01 10:00\n2024-01-02 11:00\n", ["when"], 2),
        ("n,tags\n1,a;b\n2,c;d\n3,e;f\n", ["n", "tags"], 3),
        ('"two\nlines",b\n1,2\n', ["two lines", "b"], 1),
        ("a,b\n1,2\nNA,NA\n3,4\n", ["a", "b"], 3),
        ("kind,n\nTotal,1\nPart,2\nTotal,3\n", ["kind", "n"], 3),
        ("Ann,,\nBob,1,2\nCy,3,4\n", ["column_1", "column_2", "column_3"], 3),
        ("name,a,b\nAnn,absent,absent\nBob,1,2\nCy,3,4\n", ["name", "a", "b"], 3),
        ("address\n12 High St\n4 Low Rd\n", ["address"], 2),
        ("name,a,b\nAyr,1,2\nEly,3,4\nRye,,\n", ["name", "a", "b"], 3),
    ],
)
def test_header_and_rows_are_told_apart(read, text, names, height):
    table = read(text)
    assert (table.frame.columns, len(table)) == (names, height)


@pytest.mark.parametrize("bore", ["5", '5" bore'])
def test_lines_count_titles_gaps_and_breaks_in_cells(read, bore):
    table = read(f'Title\n\nnote,n\n"a\nb",1\n\n{bore},2\nc,3\n')
    assert table.lines.tolist() == [4, 7, 8]
    assert table.frame["note"].to_list() == ["a\nb", bore, "c"]
    assert table.where(1).endswith("sales.csv, line 7")


def test_a_row_that_ends_early_is_named(read, said):
    table = read(CLEAN + "Bow,4,\nKew,5")
    assert table.frame.rows()[3:] == [("Bow", 4, None), ("Kew", 5, None)]
    assert "line 6: 1 row" in said(table)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("a,b\n", "header but no rows"),
        (CLEAN + "Bow, East,4,5\n", "line 5: 4 cells where the table has 3"),
        (CLEAN + '"Bow,4,5\nKew,5,6\n', "line 5: a quotation mark is never closed"),
        (CLEAN + '"Bow,4,5\n' + BODY * 9000, "line 5: a quotation mark is never closed"),
        ("<!DOCTYPE html><html>", "web page"),
        ('[{"a": 1}]', "JSON"),
        (bytes(range(256)) * 9, "not text"),
        (b"PK\x03\x04junk", "not a workbook"),
        (b"PAR1junkPAR1", "damaged Parquet"),
        (b"\x1f\x8bjunk", "damaged gzip"),
        ("1," * limits.MAX_COLUMNS + "1\n", "the limit is 10,000"),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_bad_files_are_refused_with_the_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_columns_are_found_by_any_spelling_or_position(read):
    table = read("Annual Income ,age,AGE\n1,2,3\n")
    assert [table.find(name) for name in (" annual_income", "AGE", 2, "1", -1, "last")] == [
        "Annual Income", "AGE", "age", "Annual Income", "AGE", "AGE",
    ]  # fmt: skip
    for wanted, message in [
        ("anual income", 'mean "Annual Income"'),
        ("Age", '"age" or "AGE"'),
        (0, "1 to 3"),
    ]:
        with pytest.raises(ValueError, match=message):
            table.find(wanted)
