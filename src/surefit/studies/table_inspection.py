"""What a table holds: its columns, its gaps, and how its numbers move together."""

from typing import Any

import numpy as np
import polars as pl

from surefit.compute.arrays import FloatArray
from surefit.studies.exhibit import Exhibit, Score, Share, exhibit, shown
from surefit.studies.running import told
from surefit.studies.study import Study
from surefit.tables import Role, Table
from surefit.tables.notes import counted, quoted
from surefit.tables.roles import assign_roles
from surefit.tables.spellings import MISSING, find_labels
lazy from surefit.compute.threads import single_threaded_blas

_MOST_NUMBERS = 200
_MATRIX_ON_SCREEN = 8
_BLOCK_ROWS = 20_000
_NARROW = 16


def inspect_table(table: Table) -> Study:
    frame = table.frame
    roles = assign_roles(table, frame, drop=list(table.problems))
    roles = tuple(Role(r.column, "unclear", "see the warning") if r.role == "dropped" else r for r in roles)
    gaps = np.array(frame.null_count().row(0))
    columns = {
        "column": frame.columns,
        "role": [role.role for role in roles],
        "gaps": gaps,
        "share": list(map(Share, gaps / len(table))),
        "distinct": [
            None if column.dtype.is_nested() else column.drop_nulls().n_unique() for column in frame
        ],
        "values": [_values(column, role) for column, role in zip(frame, roles, strict=True)],
    }
    names = [role.column for role in roles if role.role == "number"]
    notes = [f"covariance and correlation are of the first {_MOST_NUMBERS} columns of numbers"] * (
        len(names) > _MOST_NUMBERS
    )
    names = names[:_MOST_NUMBERS]
    if any(frame.get_column(name).has_nulls() for name in names) and len(names) > 1:
        notes.append("each covariance and correlation uses the rows that have both values")
    covariance, correlation = pairwise_moments(
        frame.select(pl.Series(frame.get_column(n), dtype=pl.Float64) for n in names)
    )
    pairs = _strongest_pairs(names, correlation)

    incomplete = frame.select(pl.any_horizontal(pl.all().is_null()).sum()).item()
    repeats = 0 if any(dtype.is_nested() for dtype in frame.dtypes) else len(table) - frame.n_unique()
    verdict = [
        f"The table has {counted(len(table), 'row')} and {counted(frame.width, 'column')}; "
        f"{counted(incomplete, 'row')} with gaps, and {counted(repeats, 'repeated row')}."
    ]
    if pairs.rows:
        first, second, strength = pairs.rows[0]
        verdict.append(
            f"The strongest correlation is {strength:.2f}, between {quoted(first)} and {quoted(second)}."
        )
    matrices = (
        _matrix("Correlation", names, correlation, Score),
        _matrix("Covariance", names, covariance, float),
    )
    return Study(
        method="inspect",
        title=table.source,
        source=table.source,
        verdict=tuple(verdict),
        warnings=told(table.notes, warning=True),
        exhibits=(
            exhibit("Columns", columns, "A role says how a model would use the column.", 30),
            *(matrices if names else ()),
            pairs,
        ),
        numbers={
            "rows": len(table),
            "columns": frame.width,
            "incomplete_rows": incomplete,
            "repeated_rows": repeats,
        },
        notes=(*told(table.notes, warning=False), *notes),
        columns={role.column: role.role + f": {role.reason}" * bool(role.reason) for role in roles},
    )


def _values(column: pl.Series, role: Role) -> str:
    if role.role == "number":
        numbers = column.cast(pl.Float64)
        low, high, mean, median, sd = map(
            shown, (numbers.min(), numbers.max(), numbers.mean(), numbers.median(), numbers.std())
        )
        return f"{low} to {high}; median {median}, mean {mean}, SD {sd}"
    if role.role in ("date", "time"):
        return f"{column.min()!s} to {column.max()!s}"
    if role.role != "category":
        return role.reason
    labels = find_labels(column)
    counts = np.bincount(labels.codes, minlength=len(labels.keys))
    order = [code for code in np.argsort(-counts, kind="stable") if labels.keys[code] != MISSING]
    commonest = [f"{labels.names[code][:30]} {counts[code] / len(column):.0%}" for code in order[:3]]
    return ", ".join(commonest) + ", ..." * (len(order) > 3)


def pairwise_moments(numbers: pl.DataFrame) -> tuple[FloatArray, FloatArray]:
    """Sample covariance and correlation, each pair over the rows that have both values.

    >>> pairwise_moments(pl.DataFrame({"x": [2.0, 4, 6, 8, 10, None], "y": [1.0, 3, 5, 7, 9, 99]}))[0][0]
    array([10., 10.])
    """
    counts, sums, squares, products = np.zeros((4, numbers.width, numbers.width))
    means = numbers.mean().to_numpy()
    with np.errstate(all="ignore"):
        for block in numbers.iter_slices(_BLOCK_ROWS):
            centred = block.to_numpy() - means
            present = np.isfinite(centred).astype(np.float64)
            centred[present == 0] = 0
            counts += _cross(present, present)
            sums += _cross(centred, present)
            squares += _cross(centred**2, present)
            products += _cross(centred, centred)
        scatter, own = products - sums * sums.T / counts, squares - sums**2 / counts
        return np.where(counts > 1, scatter / (counts - 1), np.nan), np.clip(
            scatter / np.sqrt(own * own.T), -1, 1
        )


def _cross(left: FloatArray, right: FloatArray) -> Any:
    """`left.T @ right`. Holding BLAS to one thread loads SciPy, which takes longer than a narrow product."""
    if left.shape[1] <= _NARROW:
        return np.einsum("ij,ik->jk", left, right)
    with single_threaded_blas():
        return left.T @ right


def _matrix(title: str, names: list[str], values: FloatArray, kind: type[float]) -> Exhibit:
    rows = tuple((name, *map(kind, row)) for name, row in zip(names, values.tolist(), strict=True))
    return Exhibit(
        title, ("column", *names), rows, on_screen=len(names) * (1 < len(names) <= _MATRIX_ON_SCREEN)
    )


def _strongest_pairs(names: list[str], correlation: FloatArray) -> Exhibit:
    first, second = np.triu_indices(len(names), 1)
    strengths = correlation[first, second]
    order = np.argsort(-np.abs(strengths), kind="stable")[: min(int(np.isfinite(strengths).sum()), 50)]
    columns: dict[str, Any] = {
        "column": [names[j] for j in first[order]],
        "with": [names[j] for j in second[order]],
        "correlation": list(map(Score, strengths[order])),
    }
    return exhibit("Strongest correlations", columns, on_screen=8 * (len(names) > _MATRIX_ON_SCREEN))
