"""Checking a new table against the one that an encoding was fitted on."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from surefit.compute.arrays import FloatArray, IntArray
from surefit.tables.encoding import QUANTILES, Encoding, Profile
from surefit.tables.notes import Note, counted, listed, quoted
from surefit.tables.spellings import MISSING, Labels
from surefit.tables.table import Table
from surefit.tables.values import extract_values

_NOTABLE_DISTANCE = 0.4


@dataclass(frozen=True, eq=False)
class Checked:
    """A new table's matrix, and how the table differs. The warnings are what `--strict` fails on."""

    matrix: FloatArray
    #: The table's rows that `matrix` holds: all of them, if the encoding fills gaps.
    rows: IntArray
    notes: tuple[Note, ...]

    @property
    def passed(self) -> bool:
        return not any(note.warning for note in self.notes)


def check_table(encoding: Encoding, table: Table, dtype: DTypeLike = np.float64) -> Checked:
    """Encode every row of `table`, naming new categories, shifted columns and new gaps.

    Columns may come in any order, and further ones are ignored. A missing one is a `ValueError`.
    """
    values = extract_values(table, encoding.roles)
    notes = []
    for role, profile in zip(encoding.roles, encoding.profiles, strict=True):
        if not role.used:
            continue
        found = []
        if role.role == "category":
            found.append(_new_labels(profile, values.labels[role.column]))
        elif profile.quantiles:
            numbers = values.numbers[:, values.places[role.column, ""]]
            found.append(_shift(profile, np.sort(numbers[~np.isnan(numbers)])))
        notes += [Note(f"{quoted(role.column)} {text}", True, role.column) for text in found if text]
        if encoding.fills_gaps:
            notes += _gaps(profile, table.frame.get_column(table.find(role.column)).null_count(), len(table))
    rows = np.arange(len(table))
    if not encoding.fills_gaps and values.gaps:
        incomplete = np.isnan(values.numbers).any(axis=1)
        rows, first = rows[~incomplete], table.where(int(incomplete.argmax()))
        gaps = f"{counted(len(table) - len(rows), 'row')} with a gap in {listed(sorted(values.gaps))}"
        notes.append(Note(f"no prediction for {gaps}, the first at {first}", True))
    return Checked(encoding.matrix(values, rows, dtype), rows, tuple(notes))


def _new_labels(profile: Profile, labels: Labels) -> str | None:
    known = {MISSING, *profile.keys}
    counts = np.bincount(labels.codes, minlength=len(labels.keys))
    new = [code for code in np.argsort(-counts, kind="stable") if labels.keys[code] not in known]
    if not new:
        return None
    rows = counted(int(counts[new].sum()), "row")
    names = listed(labels.names[code] for code in new)
    return f"has new categories in {rows}: {names}; treated as {profile.new_labels}"


def _gaps(profile: Profile, gaps: int, rows: int) -> list[Note]:
    before = profile.missing_share
    # More than a quarter of the rows, beyond what chance would give; or any, where there were none.
    many = (
        gaps / rows > before + 0.25 and gaps > rows * before + 4 * math.sqrt(rows * before * (1 - before)) + 2
    )
    if not many and not (gaps and before == 0):
        return []
    text = f"is missing in {gaps:,} of {counted(rows, 'row')}, against {before:.0%} when fitted"
    treated = f"treated as {profile.new_labels}" if profile.keys else "the median stands in"
    remedy = "" if MISSING in profile.keys else f"; {treated}"
    return [Note(f"{quoted(profile.column)} {text}{remedy}", many or gaps == rows, profile.column)]


def _shift(profile: Profile, ordered: FloatArray) -> str | None:
    """How sorted values differ from the fitted ones, if by more than a fair sample of their size could."""
    if len(ordered) == 0:
        return None
    before = np.array(profile.quantiles)
    low, usual, high = before[0], float(np.median(before)), before[-1]
    median = float(np.median(ordered))
    hint = _unit_hint(median, usual)

    # Kolmogorov and Smirnov's distance at the stored quantiles, counting ties in the new table's favour.
    below, up_to = (np.searchsorted(ordered, before, side) / len(ordered) for side in ("left", "right"))
    distance = max((below - QUANTILES).max(), (QUANTILES - up_to).max())
    shrunk = low > 0 and median < low / 10 and median < usual / 50
    by_chance = 2 * math.sqrt(1 / len(ordered) + 1 / max(profile.rows * (1 - profile.missing_share), 1))
    if distance > max(_NOTABLE_DISTANCE, by_chance) or shrunk:
        return f"has shifted: its median is {median:.6g}, against {usual:.6g} when fitted{hint}"
    far = ordered[(ordered > high + 2 * (high - low)) | (ordered < low - 2 * (high - low))]
    if len(far) == 0:
        return None
    example = far[len(far) // 2]
    return (
        f"has {counted(len(far), 'value')}, such as {example:.6g}, far outside the fitted range of "
        f"{low:.6g} to {high:.6g}{hint}"
    )


def _unit_hint(median: float, usual: float) -> str:
    if median * usual <= 0 or 0.2 < median / usual < 5:
        return ""
    ratio = median / usual
    factor = max(ratio, 1 / ratio)
    power = 10.0 ** round(math.log10(factor))
    times = power if 0.7 < factor / power < 1.4 else float(f"{factor:.1g}")
    return f" (about {times:,g} times {'larger' if ratio > 1 else 'smaller'}: another unit?)"
