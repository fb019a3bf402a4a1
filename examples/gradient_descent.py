"""Three learning rates on one noisy line: too small, too large, and automatic."""

import warnings

import numpy as np

from surefit import GradientDescentRegressor, LinearRegression

rng = np.random.RandomState(0)
X = 10 * rng.randn(100, 1)
y = 2 * X[:, 0] + 1 + 2 * rng.randn(100)


def show(name, model):
    print(f"{name:14} y = {model.coef_[0]:.4f} x + {model.intercept_:.4f}")


show("least squares", LinearRegression().fit(X, y))

with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    slow = GradientDescentRegressor(learning_rate=1e-4, epochs=1000).fit(X, y)
show("rate 0.0001", slow)
print("  loss after 1, 500, 750 and 1,000 epochs:", slow.history_["loss"][[0, 499, 749, 999]].round(3))
print(" ", caught[0].message)

try:
    GradientDescentRegressor(learning_rate=0.02).fit(X, y)
except ValueError as error:
    print(f"{'rate 0.02':14} {error}")

show("automatic rate", GradientDescentRegressor().fit(X, y))
