"""Fitting the encoding of one column to some of its rows."""

from dataclasses import replace
from hashlib import blake2b

import numpy as np

from surefit.compute.arrays import FloatArray, IntArray
from surefit.tables.encoding import QUANTILES, Profile
from surefit.tables.features import Feature
from surefit.tables.notes import counted, listed, quoted
from surefit.tables.parts import PART_WORDS
from surefit.tables.roles import Role
from surefit.tables.spellings import MISSING, Labels
from surefit.tables.spool import gathered, spans
from surefit.tables.values import Values

#: A category keeps at most this many levels of its own.
MOST_LEVELS = 50
#: In a large table, quantiles come from this many rows, as does the median of a column with no gaps.
_SAMPLE = 10_000
_POOLED = "(rare)"


def fewest_rows(rows: int) -> int:
    """How many rows a level, or a column's gaps, need to earn a feature."""
    return 5 if rows >= 100 else 2 if rows >= 20 else 1


class NumberFitter:
    """Fits the columns of numbers and dates, reading all of a column only if it has gaps."""

    def __init__(self, values: Values, rows: IntArray) -> None:
        self.values, self.rows = values, rows
        self.sample = values.numbers[_thinned(rows)].T.copy()
        self._gap_patterns: set[bytes] = set()
        # Later tables are held against the extremes, which a sample would miss. Large folds do without.
        whole = len(rows) == len(values)
        seen = (
            values.numbers if whole else values.numbers[rows] if len(rows) <= 10 * _SAMPLE else self.sample.T
        )
        self._least, self._greatest = np.fmin.reduce(seen), np.fmax.reduce(seen)

    def fit(self, role: Role) -> tuple[list[Feature], Profile]:
        name, features = role.column, []
        quantiles: FloatArray = np.empty(0)
        missing, pattern = 0, b""
        for part in role.parts:
            place = self.values.places[name, part]
            present = self.sample[place]
            if name in self.values.gaps or present.min() == present.max():
                present, pattern = self._present(place)
                missing = len(self.rows) - len(present)
            if len(present) == 0:
                continue
            quantiles = _quantiles(present)
            quantiles[0] = np.fmin(quantiles[0], self._least[place])
            quantiles[-1] = np.fmax(quantiles[-1], self._greatest[place])
            if quantiles[0] < quantiles[-1]:
                label = f"{name} ({part})" if part else name
                fill = float(np.median(present, overwrite_input=True))
                features.append(Feature(label, name, "value", part, fill=fill))

        dated = ", ".join(PART_WORDS[f.part] for f in features if f.part in PART_WORDS)
        words = [f"a {role.role}" + (f", as {dated}" if dated else "") if features else "it does not vary"]
        if missing:
            median = f", {features[0].fill:.6g}" if features and role.role == "number" else ""
            words += [f"{counted(missing, 'gap')} filled with the median{median}"] if features else []
            if fewest_rows(len(self.rows)) <= missing < len(self.rows) and pattern not in self._gap_patterns:
                self._gap_patterns.add(pattern)
                features.append(Feature(f"{name} is missing", name, "missing", role.parts[0]))
                words.append("a feature marks the gaps")
        kept = tuple(quantiles.tolist()) if role.role == "number" else ()
        return features, Profile(name, "; ".join(words), missing / len(self.rows), len(self.rows), kept)

    def _present(self, place: int) -> tuple[FloatArray, bytes]:
        """A column less its gaps, and a digest of where they are."""
        pattern = blake2b()

        def of(span: slice) -> FloatArray:
            whole = self.values.numbers[:, place][self.rows[span]]
            gaps = np.isnan(whole)
            pattern.update(np.packbits(gaps).tobytes())
            return whole[~gaps]

        return gathered(map(of, spans(self.rows)), self.rows), pattern.digest()


def _thinned(items: IntArray | FloatArray) -> IntArray:
    """All of a few items; of many, a fixed choice that does not fall in step with any cycle in them."""
    if len(items) <= 2 * _SAMPLE:
        return np.asarray(items)
    return np.asarray(items[np.sort(np.random.default_rng(0).integers(len(items), size=_SAMPLE))])


def _quantiles(present: FloatArray) -> FloatArray:
    ordered = np.sort(_thinned(present))
    quantiles = np.interp(QUANTILES * (len(ordered) - 1), np.arange(len(ordered)), ordered)
    quantiles[[0, -1]] = present.min(), present.max()
    return quantiles


def fit_category(
    name: str, labels: Labels, rows: IntArray, drop_reference: bool
) -> tuple[list[Feature], Profile]:
    """One indicator for each common level and one for the rare ones together.

    The commonest level is the reference. It has no indicator if that is asked for or if there are only two.
    """
    counts = np.sum(
        [np.bincount(labels.codes[rows[span]], minlength=len(labels.keys)) for span in spans(rows)], 0
    )
    seen = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist()
    fewest = fewest_rows(len(rows))
    common = [code for code in seen[:MOST_LEVELS] if counts[code] >= fewest] or seen[:1]
    rare = seen[len(common) :]

    def level(label: str, codes: list[int]) -> Feature:
        return Feature(
            f"{name} = {label}", name, "level", keys=tuple(labels.keys[c] for c in codes), level=label
        )

    commonest = labels.names[common[0]]
    pooled = counts[rare].sum() >= fewest
    features = [level(commonest, common[:1] + ([] if pooled else rare))]
    features += [level(labels.names[code], [code]) for code in sorted(common[1:])]
    if pooled:
        features.append(replace(level(_POOLED, rare), takes_new=True))
    reference = commonest if drop_reference or len(features) <= 2 else None

    words = [f"a category with {counted(len(seen), 'level')}"]
    if labels.variants:
        words.append(f"the spellings {listed(labels.variants, 3)} merged with their like")
    if rare:
        fate = "pooled" if pooled else f"counted as {quoted(commonest)}"
        words.append(
            f"{counted(len(rare), 'rare level')} ({listed((labels.names[c] for c in rare), 2)}) {fate}"
        )
    missing = int(counts[0]) if labels.keys[0] == MISSING else 0
    if missing and 0 in common:
        words.append(f"{counted(missing, 'gap')} as a level")
    if reference is not None:
        words.append(f"measured against {quoted(reference)}")
    new = (
        "the rare levels"
        if pooled
        else "none of the known levels"
        if reference is None
        else quoted(reference)
    )
    keys = tuple(labels.keys[code] for code in sorted(seen))
    profile = Profile(
        name, "; ".join(words), missing / len(rows), len(rows), keys=keys, reference=reference, new_labels=new
    )
    return features[reference is not None :], profile
