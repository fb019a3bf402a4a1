"""The inputs of the worked examples. All come with scikit-learn, so none needs the network."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from PIL import Image
from sklearn import datasets

from surefit.tables import atomic_write, write_table


def _measurements(bunch: Any, columns: slice = slice(None)) -> pl.DataFrame:
    return pl.DataFrame(
        bunch.data[:, columns], schema=list(map(str, bunch.feature_names[columns])), orient="row"
    )


def _wine() -> pl.DataFrame:
    return _measurements(datasets.load_wine()).rename({"od280/od315_of_diluted_wines": "od280/od315"})


def _diabetes() -> pl.DataFrame:
    bunch = datasets.load_diabetes(scaled=False)
    names = {"bp": "blood pressure", "s3": "HDL", "s5": "log triglycerides", "s6": "glucose"}
    return _measurements(bunch).rename(names).drop("s1", "s2", "s4").with_columns(progression=bunch.target)


def _tumours() -> pl.DataFrame:
    bunch = datasets.load_breast_cancer()
    kept = ["mean radius", "mean texture", "mean smoothness", "mean concavity", "mean symmetry"]
    return _measurements(bunch).select(kept).with_columns(diagnosis=bunch.target_names[bunch.target])


def _moons() -> pl.DataFrame:
    points, moon = datasets.make_moons(400, noise=0.2, random_state=0)
    return pl.DataFrame(
        {"x": points[:, 0].round(3), "y": points[:, 1].round(3), "moon": np.array(["upper", "lower"])[moon]}
    )


def _rings() -> pl.DataFrame:
    points = datasets.make_circles(600, noise=0.05, factor=0.4, random_state=0)[0]
    strays = np.random.default_rng(0).uniform(-1.5, 1.5, (20, 2))
    return pl.DataFrame(np.vstack([points, strays]).round(3), schema=["x", "y"], orient="row")


_TABLES = {"wine": _wine, "diabetes": _diabetes, "tumours": _tumours, "moons": _moons, "rings": _rings}


def write_example(path: Path) -> None:
    """Write the table, or the photograph, that the path's name stands for."""
    if path.stem in _TABLES:
        write_table(_TABLES[path.stem](), path)
    else:
        with atomic_write(path) as partial:
            Image.fromarray(datasets.load_sample_image(f"{path.stem}.jpg")).save(partial)
