"""Each method's kind of study: its model, and the arrays behind its findings."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl
from numpy.typing import NDArray

from surefit.compute.arrays import FloatArray, IntArray
from surefit.storage import TableModel
from surefit.studies.study import Study
from surefit.tables import LargeTable, Table, beside

if TYPE_CHECKING:  # `dataclass` reads its annotations, which would load a lazy import
    from PIL.Image import Image

    from surefit.dbscan import EpsChoice
    from surefit.kmeans import KChoice, Quantized
    from surefit.reinforcement import QLearning, Sarsa


@dataclass(frozen=True, eq=False)
class Coefficients:
    """The slopes in the columns' own units, with no intercept. For a classifier they are log odds."""

    terms: tuple[str, ...]
    estimate: FloatArray
    #: The 95% interval. It is NaN where there is none, as under a penalty.
    low: FloatArray
    high: FloatArray
    #: Each term's standard deviation, by which slopes in different units can be compared.
    spread: FloatArray
    #: With more than two classes, the class that each term compares with the first.
    classes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class TableStudy(Study):
    model: TableModel
    table: Table | LargeTable
    #: The rows of `table` that were used. A regression of a `LargeTable` keeps only those held out.
    rows: IntArray
    #: Those rows as the estimator saw them. `model.encoding.original_points` gives the columns' own units.
    X: FloatArray


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LinearStudy(TableStudy):
    y: FloatArray
    #: For each row, by a model that had not seen it.
    predicted: FloatArray
    coefficients: Coefficients


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ClassifierStudy(TableStudy):
    classes: tuple[str, ...]
    #: Indices into `classes`.
    y: IntArray
    #: The rows of `X` and `y` that were predicted by a model that had not seen them; usually all.
    scored: IntArray
    #: For each of those, a probability for each class, and the class chosen.
    probabilities: FloatArray
    predicted: IntArray
    #: Counts, with a row for each true class and a column for each predicted one.
    confusion: IntArray


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class LogisticStudy(ClassifierStudy):
    coefficients: Coefficients
    #: What a false positive and a false negative cost, if the user said.
    costs: tuple[float, float] | None
    #: For gradient descent, the loss and accuracy of each epoch, on training and on held-out rows.
    history: dict[str, FloatArray]


@dataclass(frozen=True, eq=False)
class SearchGrid:
    """Cross-validated accuracy, with a row for each C and a column for each gamma. NaN was not tried."""

    C: FloatArray
    gamma: FloatArray
    accuracy: FloatArray


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SvmStudy(ClassifierStudy):
    #: The rows of `X` that are support vectors.
    support: IntArray
    grid: SearchGrid | None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ClusterStudy(TableStudy):
    #: For each row of `X`. Clusters are numbered from 0, largest first, and noise is -1.
    labels: IntArray
    #: `cluster` and its companions, for every row of `table`.
    added: pl.DataFrame

    @property
    def labelled(self) -> pl.DataFrame:
        """The table's own cells, and then each row's cluster."""
        return beside(self.table, self.added)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class KMeansStudy(ClusterStudy):
    #: None if k was given.
    choice: KChoice | None
    #: A sentence for each cluster.
    descriptions: tuple[str, ...]
    #: For each cluster and feature, how many standard deviations its mean lies from the whole table's.
    profiles: FloatArray
    #: A sample of the rows of `X`, and the silhouette of each. Both are empty if there can be none.
    sample: IntArray
    silhouettes: FloatArray
    outlier_scores: FloatArray


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class DbscanStudy(ClusterStudy):
    #: Whether `X` is latitude and longitude in degrees, and eps is in metres.
    geographic: bool
    #: None if eps was given.
    choice: EpsChoice | None
    #: A row for each cluster, in the columns' own units.
    centres: FloatArray


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class QLearningStudy(Study):
    model: QLearning | Sarsa


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class QuantizeStudy(Study):
    #: Upright, as height x width x 3 or 4 bytes.
    original: NDArray[Any]
    quantized: Quantized
    #: The result, with a palette.
    image: Image


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Evaluation(Study):
    #: False if the table has new categories, shifted columns or many more gaps.
    passed: bool = True
