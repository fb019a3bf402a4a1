"""Checking a new table against the one that an encoding was fitted on."""

import math
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import DTypeLike

from surefit.compute.arrays import FloatArray, IntArray
from surefit.tables import limits
from surefit.tables.encoding import QUANTILES, Encoding, Profile
from surefit.tables.notes import Note, counted, listed, quoted
from surefit.tables.spellings import MISSING
from surefit.tables.table import Table
from surefit.tables.values import Values, extract_values

_NOTABLE_DISTANCE = 0.4
_OUTLINE = np.linspace(0, 1, 65)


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
    comparison = Comparison(encoding)
    return replace(comparison.add(table, dtype), notes=comparison.notes())


class Comparison:
    """How a table, given whole or piece by piece, differs from the one that an encoding was fitted on."""

    def __init__(self, encoding: Encoding) -> None:
        self.encoding = encoding
        self._used = [(r, p) for r, p in zip(encoding.roles, encoding.profiles, strict=True) if r.used]
        self._columns = {
            role.column: _NewLabels(profile) if role.role == "category" else _Shift(profile)
            for role, profile in self._used
            if role.role == "category" or profile.quantiles
        }
        self._rows = self._incomplete = 0
        self._gaps, self._first_incomplete = Counter[str](), ""

    def add(self, table: Table, dtype: DTypeLike = np.float64) -> Checked:
        """Encode some more rows. What there is to say of them is left to `notes`."""
        values = extract_values(table, self.encoding.roles)
        for column in self._columns.values():
            column.add(values)
        self._gaps.update(
            {name: table.frame.get_column(table.find(name)).null_count() for name in values.gaps}
        )
        self._rows += len(table)
        rows = np.arange(len(table))
        if not self.encoding.fills_gaps and values.gaps:
            incomplete = np.isnan(values.numbers).any(axis=1)
            rows = rows[~incomplete]
            self._incomplete += len(table) - len(rows)
            self._first_incomplete = self._first_incomplete or table.where(int(incomplete.argmax()))
        return Checked(self.encoding.matrix(values, rows, dtype), rows, ())

    def notes(self) -> tuple[Note, ...]:
        notes = []
        for role, profile in self._used:
            if role.column in self._columns and (text := self._columns[role.column].words()):
                notes.append(Note(f"{quoted(role.column)} {text}", True, role.column))
            if self.encoding.fills_gaps:
                notes += _gaps(profile, self._gaps[role.column], self._rows)
        if self._incomplete:
            gaps = f"{counted(self._incomplete, 'row')} with a gap in {listed(sorted(self._gaps))}"
            notes.append(Note(f"no prediction for {gaps}, the first at {self._first_incomplete}", True))
        return tuple(notes)


class _NewLabels:
    def __init__(self, profile: Profile) -> None:
        self.profile, self.rows = profile, 0
        self.counts, self.names = Counter[str](), dict[str, str]()

    def add(self, values: Values) -> None:
        labels, known = values.labels[self.profile.column], {MISSING, *self.profile.keys}
        counts = np.bincount(labels.codes, minlength=len(labels.keys)).tolist()
        room = len(self.names) <= limits.MAX_CATEGORIES
        for key, name, count in zip(labels.keys, labels.names, counts, strict=True):
            if key not in known:
                self.rows += count
                if room or key in self.names:
                    self.counts[key] += count
                    self.names.setdefault(key, name)

    def words(self) -> str | None:
        if not self.rows:
            return None
        names = listed(self.names[key] for key, _ in self.counts.most_common())
        rows = counted(self.rows, "row")
        return f"has new categories in {rows}: {names}; treated as {self.profile.new_labels}"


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


class _Shift:
    """How numbers differ from the fitted ones, if by more than a fair sample of their size could."""

    def __init__(self, profile: Profile) -> None:
        self.profile, self.before = profile, np.array(profile.quantiles)
        self.below, self.up_to = np.zeros((2, len(QUANTILES)))
        self.far, self.example = 0, 0.0
        #: For each piece, its count and some evenly spaced values, of which the middle one is its median.
        self.counts, self.outlines = list[int](), list[FloatArray]()

    def add(self, values: Values) -> None:
        numbers = values.numbers[:, values.places[self.profile.column, ""]]
        ordered = np.sort(numbers[~np.isnan(numbers)])
        if len(ordered) == 0:
            return
        self.below += np.searchsorted(ordered, self.before, "left")
        self.up_to += np.searchsorted(ordered, self.before, "right")
        places = _OUTLINE * (len(ordered) - 1)
        self.outlines.append(
            ordered[np.floor(places).astype(int)] / 2 + ordered[np.ceil(places).astype(int)] / 2
        )
        self.counts.append(len(ordered))
        low, high = self.before[[0, -1]]
        far = ordered[(ordered > high + 2 * (high - low)) | (ordered < low - 2 * (high - low))]
        if len(far):
            self.far, self.example = self.far + len(far), far[len(far) // 2]

    def words(self) -> str | None:
        if not (count := sum(self.counts)):
            return None
        low, usual, high = self.before[0], float(np.median(self.before)), self.before[-1]
        weights = np.repeat(self.counts, len(_OUTLINE))
        median = float(np.quantile(np.ravel(self.outlines), 0.5, method="inverted_cdf", weights=weights))
        hint = _unit_hint(median, usual)

        # Kolmogorov and Smirnov's distance at the stored quantiles, counting ties in the new table's favour.
        distance = max((self.below / count - QUANTILES).max(), (QUANTILES - self.up_to / count).max())
        shrunk = low > 0 and median < low / 10 and median < usual / 50
        by_chance = 2 * math.sqrt(
            1 / count + 1 / max(self.profile.rows * (1 - self.profile.missing_share), 1)
        )
        if distance > max(_NOTABLE_DISTANCE, by_chance) or shrunk:
            return f"has shifted: its median is {median:.6g}, against {usual:.6g} when fitted{hint}"
        if not self.far:
            return None
        return (
            f"has {counted(self.far, 'value')}, such as {self.example:.6g}, far outside the fitted range of "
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
