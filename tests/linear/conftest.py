import numpy as np
import pytest
from sklearn.model_selection import train_test_split


@pytest.fixture
def pima_split(data):
    """The diabetes table, split and then standardised by its training part."""
    table = np.loadtxt(data / "tables" / "diabetes.csv", delimiter=",", skiprows=1)
    X, X_test, y, y_test = train_test_split(table[:, :-1], table[:, -1], test_size=0.2, random_state=42)
    return (X - X.mean(axis=0)) / X.std(axis=0), (X_test - X.mean(axis=0)) / X.std(axis=0), y, y_test
