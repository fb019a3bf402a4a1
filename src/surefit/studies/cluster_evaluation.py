"""How another table's rows fall into a saved model's clusters."""

from collections.abc import Iterator
from typing import Any

import numpy as np
lazy from sklearn.metrics import adjusted_rand_score

from surefit.studies.exhibit import Share, exhibit
from surefit.studies.kmeans_study import OUTLYING, sampled_silhouettes
from surefit.studies.prediction import Checking, outputs
from surefit.tables.notes import counted, quoted
from surefit.tables.spellings import MISSING, find_labels
from surefit.tables.spool import gathered_columns

#: Of a large table, one row in this many is kept for the silhouette and the Rand index.
_ONE_IN = 23


def _memberships(checking: Checking, target: str | int | None) -> Iterator[dict[str, Any]]:
    """For each piece, its rows' clusters; and for `some` rows, their features and known groups too."""
    some, codes = slice(None, None, _ONE_IN if checking.large else 1), {MISSING: -1}
    for table, checked in checking:
        if not len(checked.rows):
            continue
        found = outputs(checking.model, checked.matrix)
        found |= {"some X": checked.matrix[some], "some labels": found["prediction"].to_numpy()[some]}
        if target is not None:
            groups = find_labels(table.column(target).gather(checked.rows[some]))
            found["some groups"] = np.array([codes.setdefault(key, len(codes)) for key in groups.keys])[
                groups.codes
            ]
        yield found


def of_clusters(checking: Checking, target: str | int | None) -> dict[str, Any]:
    estimator = checking.model.estimator
    found = gathered_columns(_memberships(checking, target), large=checking.large)
    labels = found["prediction"]
    if "outlier_score" in found:
        before, strays, noun = (
            estimator.cluster_sizes_ / estimator.cluster_sizes_.sum(),
            found["outlier_score"] > OUTLYING,
            "outliers",
        )
    else:
        before, strays, noun = (
            np.bincount(estimator.labels_ + 1)[1:] / len(estimator.labels_),
            labels < 0,
            "noise",
        )
    sizes = np.bincount(labels[labels >= 0], minlength=len(before))
    numbers: dict[str, Any] = {"rows": len(labels), noun: int(strays.sum())}
    verdict = [
        f"These {counted(len(labels), 'row')} fall into {np.count_nonzero(sizes):,} of the "
        f"{counted(len(before), 'cluster')}, and {strays.mean():.1%} are {noun}."
    ]
    if noun == "outliers" and len(
        silhouettes := sampled_silhouettes(found["some X"], found["some labels"], 0)[1]
    ):
        numbers |= {
            "inertia": float(np.square(found["distance"]).sum()),
            "silhouette": float(silhouettes.mean()),
        }
        verdict.append(f"Their silhouette is {numbers['silhouette']:.2f}.")
    if target is not None:
        name, known = quoted(checking.first.find(target)), found["some groups"] >= 0
        numbers["adjusted_rand"] = adjusted_rand_score(
            found["some groups"][known], found["some labels"][known]
        )
        verdict.append(
            f"Over {counted(int(known.sum()), 'row')}, their agreement with {name} is "
            f"{numbers['adjusted_rand']:.2f} (adjusted Rand index: 0 is chance, and 1 is perfect)."
        )
    shares = {"share": list(map(Share, sizes / len(labels))), "when fitted": list(map(Share, before))}
    clusters = exhibit("Clusters", {"cluster": range(len(sizes)), "rows": sizes, **shares})
    return {"verdict": tuple(verdict), "exhibits": (clusters,), "numbers": numbers}
