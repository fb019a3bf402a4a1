"""LIBSVM's published accuracies and objectives."""

import numpy as np
import pytest
from sklearn.datasets import load_svmlight_file
from sklearn.preprocessing import MinMaxScaler

from surefit import SVC


def read(path):
    if path.suffix == ".csv":
        cells = np.loadtxt(path, delimiter=",")
        return cells[:, 1:], cells[:, 0]
    X, y = load_svmlight_file(str(path))
    return X.toarray(), y


GUIDE_1, GUIDE_3 = ("svmguide1", "svmguide1.t"), ("svmguide3.csv", "svmguide3.t.csv")


@pytest.mark.parametrize(
    ("files", "scaled", "C", "gamma", "right", "objective"),
    [
        (GUIDE_1, False, 1, "auto", 2677, 1061.528918),
        (GUIDE_1, True, 1, "auto", 3846, 507.307046),
        (GUIDE_1, True, 2, 2, 3875, None),
        (GUIDE_3, False, 1, "auto", 1, None),
        (GUIDE_3, True, 1, "auto", 5, None),
        (GUIDE_3, True, 128, 0.125, 36, None),
        (("heart_scale", "heart_scale"), False, 1, "auto", 234, 100.877288),
    ],
)
def test_published_results(data, files, scaled, C, gamma, right, objective):
    (X, y), (X_test, y_test) = (read(data / "svm" / name) for name in files)
    if scaled:
        scaler = MinMaxScaler((-1, 1)).fit(X)
        X, X_test = scaler.transform(X), scaler.transform(X_test)
    model = SVC(C=C, gamma=gamma).fit(X, y)
    assert abs(np.sum(model.predict(X_test) == y_test) - right) <= 2
    if objective:
        assert model.dual_objective_ == pytest.approx(objective, rel=1e-5)
