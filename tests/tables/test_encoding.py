from dataclasses import replace
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from surefit.compute.threads import limit_threads
from surefit.tables import limits, open_table, prepare


def designed(target=None, classes=False, **columns):
    return prepare(open_table(pl.DataFrame(columns, strict=False)), target, classes=classes)


def mixed(rows, seed=0):
    random = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "colour": random.choice(["red", "Red ", "green", "blue", ""], rows),
            "stamp": 1.7e9 + random.normal(size=rows),
            "size": np.where(random.random(rows) < 0.2, np.nan, random.lognormal(size=rows)),
            "flag": random.random(rows) < 0.5,
            "y": random.normal(size=rows),
        }
    )


def naive_matrix(frame, train, names, scale):
    columns = []
    for name in names:
        column, _, level = name.removesuffix(" is missing").partition(" = ")
        if level:
            cells = [str(cell).strip().lower() or "(missing)" for cell in frame[column]]
            columns.append(np.array(cells) == level.lower())
            continue
        x = frame[column].to_numpy()
        filled = np.where(np.isnan(x), np.nanmedian(x[train]), x)
        scaled = (filled - filled[train].mean()) / filled[train].std() if scale else filled
        columns.append(np.isnan(x) if name.endswith("missing") else scaled)
    return np.column_stack(columns)


@given(st.integers(0, 99), st.sampled_from([150, 401]), st.booleans(), st.booleans())
def test_a_fold_is_encoded_as_a_naive_encoder_would(seed, rows, scale, full_rank):
    frame, train = mixed(rows, seed), np.flatnonzero(np.arange(rows) % 4)
    design = prepare(open_table(frame), "y")
    encoding = design.fit(train, scale=scale, full_rank=full_rank)
    encoding.validate()
    matrix = design.matrix(encoding)
    assert matrix.shape == (rows, 8 - full_rank)
    assert matrix.flags.c_contiguous
    np.testing.assert_allclose(matrix, naive_matrix(frame, train, encoding.feature_names, scale), atol=1e-5)
    np.testing.assert_array_equal(design.matrix(encoding, train[::-1]), matrix[train[::-1]])
    np.testing.assert_array_equal(encoding.transform(open_table(frame[:, ::-1])), matrix)


def test_held_out_rows_do_not_touch_the_encoding():
    frame = mixed(200)
    altered = pl.concat([frame[:150], frame[150:].with_columns(colour=pl.lit("pink"), size=1e9)])
    one, other = (prepare(open_table(f), "y").fit(np.arange(150), scale=True) for f in (frame, altered))
    assert one.features == other.features


@pytest.mark.parametrize("columns", [["stamp", "y"], ["colour", "stamp", "size", "y"]])
def test_many_blocks_give_the_same_bits_on_any_threads(columns):
    frame = mixed(140_001).select(columns)
    design = prepare(open_table(frame), "y")
    encoding = design.fit(scale=True)
    with limit_threads(1):
        alone = design.matrix(encoding)
    with limit_threads(3):
        np.testing.assert_array_equal(design.matrix(encoding), alone)
        np.testing.assert_array_equal(design.matrix(encoding, dtype=np.float32), alone.astype(np.float32))
    np.testing.assert_allclose(
        alone, naive_matrix(frame, slice(None), encoding.feature_names, True), atol=1e-5
    )


def test_the_way_back_to_original_units():
    design = prepare(open_table(mixed(100).drop("stamp")), "y")
    scaled, raw = design.fit(scale=True), design.matrix(design.fit())
    coef = np.arange(2.0 * raw.shape[1]).reshape(2, -1)
    slopes, intercepts = scaled.original_coefficients(coef, [1, 2])
    np.testing.assert_allclose(raw @ slopes.T + intercepts, design.matrix(scaled) @ coef.T + [1, 2])
    np.testing.assert_allclose(scaled.original_points(design.matrix(scaled)), raw, atol=1e-12)


def test_rare_levels_are_pooled_and_take_in_new_ones():
    encoding = designed(pet=["cat"] * 60 + ["Dog"] * 30 + ["DOG."] * 4 + ["eel", "emu", "elk"] * 2).fit()
    assert encoding.feature_names == ["pet = cat", "pet = Dog", "pet = (rare)"]
    later = open_table(pl.DataFrame({"PET": ["dog", "emu", "yak"]}))
    assert encoding.transform(later).tolist() == [[0, 1, 0], [0, 0, 1], [0, 0, 1]]
    assert '3 rare levels ("eel", "elk" and 1 more) pooled' in encoding.describe()["pet"]


def test_codes_match_whether_they_come_as_numbers_or_text():
    table = open_table(pl.DataFrame({"zone": [1.0, 1.0, 2.0, 3.0]}))
    encoding = prepare(table, categorical="zone").fit()
    later = open_table(pl.DataFrame({"zone": ["03", "+2", "north"]}), like=encoding.dialect)
    assert encoding.feature_names == ["zone = 1", "zone = 2", "zone = 3"]
    assert encoding.transform(later).tolist() == [[0, 0, 1], [0, 1, 0], [0, 0, 0]]


def test_full_rank_drops_indicators_that_repeat_others_but_no_measured_column():
    random = np.random.default_rng(0)
    line = random.choice(["none", "dsl", "fibre"], 12_000, p=[0.2, 0.3, 0.5])
    backup = np.where(line == "none", "no line", random.choice(["yes", "no"], len(line)))
    start = 1.7e9 + random.uniform(0, 3e7, len(line))
    design = designed(line=line, backup=backup, start=start, end=start + random.random(len(line)))
    encoding = design.fit(full_rank=True)
    assert encoding.feature_names[:4] == ["start", "end", "line = dsl", "line = none"]
    assert len(encoding.features) == 5
    assert 'no feature for "no line"' in encoding.describe()["backup"]


def test_dates_become_a_trend_and_cycles():
    design = designed(at=[datetime(2022, 1, 1, 6) + timedelta(hours=101 * i) for i in range(200)])
    encoding = design.fit()
    parts = dict(zip((f.part for f in encoding.features), design.matrix(encoding)[0], strict=True))
    days = (date(2022, 1, 1) - date(1970, 1, 1)).days + 0.25
    assert parts == {
        "days": days,
        "season sin": 0,
        "season cos": 1,
        "weekend": 1,
        "hour sin": 1,
        "hour cos": 0,
    }
    assert designed(on=[date(2024, 1, 1), date(2024, 1, 9)]).fit().feature_names == ["on (days)"]


def test_columns_of_no_use_are_set_aside_with_a_reason(said):
    rows = range(40)
    table = open_table(
        pl.DataFrame(
            {
                "n": [i + 1 for i in rows],
                "CustomerID": [i * 7 for i in rows],
                "ticket": [f"T{i}" for i in rows],
                "comment": [f"came in on day {i}" for i in rows],
                "site": "Leeds",
                "blank": None,
                "tags": [[i] for i in rows],
                "day": [i + 1 for i in rows],
                "paid": [i * 7 for i in rows],
            }
        )
    )
    design = prepare(table)
    roles = [*["identifier"] * 3, "free text", "constant", "empty", "unsupported", "number", "number"]
    assert [role.role for role in design.roles] == roles
    assert said(design).count("set aside") == 7
    assert prepare(table, features=["N", 2]).fit().feature_names == ["n", "CustomerID"]
    assert prepare(table, drop="day").fit().feature_names == ["paid"]
    assert designed(n=list(rows)).fit().feature_names == ["n"]


def test_classes_are_merged_ordered_and_given_back(read, said):
    design = prepare(read("x,y\n1,>50K.\n2,<=50K\n3,\n4,>50K\n5,>50k\n6,>50K\n"), "y", classes=True)
    assert design.target.classes == ("<=50K", ">50K")
    assert (design.rows.tolist(), design.y.tolist()) == ([0, 1, 3, 4, 5], [1, 0, 1, 1, 1])
    assert design.matrix(design.fit()).ravel().tolist() == [1, 2, 4, 5, 6]
    assert 'left out 1 row with no "y"' in said(design)
    assert design.target.find(">50k.") == 1
    with pytest.raises(ValueError, match='line 3: "y" holds "rich"'):
        design.target.values(read("x,y\n1,<=50K.\n2,rich\n"))

    numbered = designed("y", True, x=[1, 2, 3], y=[10, -1, 9]).target
    assert numbered.labels(np.arange(3)).to_list() == [-1, 9, 10]
    assert designed("y", True, x=[1, 2], y=[True, False]).target.labels(np.array([1])).to_list() == [True]


def test_a_headerless_file_may_lack_the_target(read):
    encoding = prepare(read("1,a,5\n2,b,6\n3,a,8\n"), 1).fit()
    assert encoding.transform(read("b,7\n", like=encoding.dialect)).tolist() == [[7, 1]]


@pytest.mark.parametrize(
    ("text", "classes", "message"),
    [
        ("x,y\n1,a\n2,b\n", False, "not numbers; to predict a class"),
        ("x,y\n1,a\n2,A\n", True, "two classes are needed"),
        ("x,y\n1,3\n2,3\n", False, "never varies"),
        ("x,y\n1,\n2,\n", False, "has no values"),
        ("x,y\n" + "".join(f"{i % 3},{i}.5\n" for i in range(30)), True, "to predict a number"),
        ("x,y\n1,1\ninf,2\n", False, 'line 3: "x" holds "inf"'),
        ("x,y\n1,1\n2,2\nabout 3,3\n", False, 'line 4: "x" holds "about 3"'),
        ("x,y\n1,1\n1,2\n", False, "no column to learn from"),
    ],
    ids=range(8),
)
def test_unusable_tables_are_refused(read, text, classes, message):
    with pytest.raises(ValueError, match=message):
        prepare(read(text), "y", classes=classes)


def test_too_many_categories_are_refused():
    table = open_table(pl.DataFrame({"code": range(limits.MAX_CATEGORIES + 1)}))
    with pytest.raises(ValueError, match="the limit is 10,000"):
        prepare(table, categorical="code")


@pytest.mark.parametrize("rows", [60, 30_000])
def test_leaks_are_flagged_and_honest_columns_are_not(rows):
    random = np.random.default_rng(0)
    signal = np.sort(random.normal(size=rows))
    honest = {"good": signal + random.normal(0, 0.5, rows), "noise": random.integers(2, size=rows)}

    def flagged(design):
        return [note.column for note in design.notes if note.warning]

    assert flagged(designed("y", y=np.exp(signal), logged=signal, **honest)) == ["logged"]
    left = signal > 0
    leaks = {"status": np.where(left, "gone", "here"), "fee": np.where(left, random.random(rows), np.nan)}
    assert flagged(designed("y", True, y=left, **leaks, **honest)) == ["fee", "status"]


def test_a_damaged_encoding_is_refused():
    encoding = prepare(open_table(mixed(100)), "flag", classes=True).fit(scale=True)
    first, *rest = encoding.features
    changes = [{"scale": 0.0}, {"fill": float("nan")}, {"centre": "1"}, {"column": "?"}, {"part": "days"}]
    damaged = [replace(encoding, features=(replace(first, **change), *rest)) for change in changes]
    damaged += [
        replace(encoding, features=encoding.features[::-1]),
        replace(encoding, profiles=encoding.profiles[1:]),
        replace(encoding, target=replace(encoding.target, keys=("true",))),
        replace(encoding, dialect=None),
    ]
    for each in damaged:
        with pytest.raises(ValueError, match="damaged"):
            each.validate()
