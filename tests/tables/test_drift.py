import numpy as np
import polars as pl
import pytest

from surefit.tables import check_table, open_table, prepare


def orders(rows, seed):
    random = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "amount": random.uniform(10, 100, rows),
            "change": random.normal(size=rows),
            "gain": np.where(random.random(rows) < 0.9, 0, random.uniform(0, 50, rows)),
            "town": random.choice(["Ayr", "Ely", "Rye"], rows),
        }
    )


@pytest.fixture(scope="module")
def check():
    encoding = prepare(open_table(orders(500, 0))).fit()
    return lambda frame: check_table(encoding, open_table(frame, like=encoding.dialect))


@pytest.mark.parametrize("rows", [1, 3, 10, 40, 5000])
def test_more_of_the_same_passes(check, rows):
    for seed in range(1, 20):
        assert check(orders(rows, seed)).notes == ()


def test_order_case_and_extra_columns_do_not_matter(check):
    frame = orders(20, 1)
    shuffled = frame[:, ::-1].rename(str.upper).with_columns(extra=1)
    np.testing.assert_array_equal(check(shuffled).matrix, check(frame).matrix)


def test_a_missing_column_is_an_error(check):
    with pytest.raises(ValueError, match='no column "amount"; did you mean "amounts"'):
        check(orders(5, 1).rename({"amount": "amounts"}))


@pytest.mark.parametrize(
    ("column", "factor", "rows"),
    [
        ("amount", 100, 1),
        ("amount", 100, 200),
        ("amount", 0.01, 1),
        ("change", 0.01, 200),
        ("gain", 100, 200),
    ],
)
def test_a_change_of_unit_is_named(check, column, factor, rows):
    checked = check(orders(rows, 1).with_columns(pl.col(column) * factor))
    assert not checked.passed
    assert [note.column for note in checked.notes] == [column]


def test_cents_are_recognised(check, said):
    assert "about 100 times larger" in said(check(orders(200, 1).with_columns(pl.col("amount") * 100)))


def test_new_categories_are_named_but_new_spellings_are_not(check, said):
    checked = check(orders(4, 1).with_columns(town=pl.Series(["AYR ", "Kew", "Kew", "Rye"])))
    assert said(checked) == '"town" has new categories in 2 rows: "Kew"; treated as none of the known levels'
    assert not checked.passed


def test_a_few_new_gaps_inform_and_many_fail(check, said):
    def with_gaps(count):
        return check(orders(100, 1).with_columns(pl.when(pl.row_index() >= count).then("amount")))

    assert with_gaps(2).passed
    assert "missing in 2 of 100 rows" in said(with_gaps(2))
    assert not with_gaps(60).passed
    assert np.isfinite(with_gaps(100).matrix).all()


def test_adult_test_matches_adult(data):
    encoding = prepare(open_table(data / "tables/adult.data.gz"), "last", classes=True).fit()
    later = open_table(data / "tables/adult.test.gz", like=encoding.dialect)
    assert check_table(encoding, later).passed
    assert np.bincount(encoding.target.values(later)[1]).tolist() == [12435, 3846]
