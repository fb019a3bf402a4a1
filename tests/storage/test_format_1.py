"""Files that were saved in format 1 must load and predict for ever. Never write them again."""

import json
from pathlib import Path

import pytest

from surefit import load, studies
from tests.storage.models import ESTIMATORS, STATES, STUDIES, TABLE, X

FOLDER = Path(__file__).parent / "format_1"


def answers(name, model):
    """Predictions, and the numbers behind them, as lists by name."""
    if name in ("QLearning", "Sarsa", "log"):
        return {
            "predict": model.predict([0, 1] if name == "log" else STATES).tolist(),
            "values": model.values_.tolist(),
        }
    if name in STUDIES:
        return studies.predict(model, TABLE[:8]).added.to_dict(as_series=False)
    methods = "predict", "predict_interval", "decision_function", "outlier_score", "anomaly_score"
    return {
        method: getattr(model, method)(X[:8]).ravel().tolist() for method in methods if hasattr(model, method)
    }


@pytest.mark.parametrize("name", [*ESTIMATORS, *STUDIES])
def test_a_saved_file_gives_its_saved_predictions(name):
    path = FOLDER / f"{'study-' * (name in STUDIES)}{name}.surefit"
    expected, found = json.loads((FOLDER / "predictions.json").read_text())[name], answers(name, load(path))
    for column, values in expected.items():
        numeric = isinstance(values[0], float)
        assert found[column] == (pytest.approx(values, rel=1e-4, abs=1e-4) if numeric else values)
    assert studies.inspect(path).verdict
