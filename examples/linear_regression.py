"""A line through five points with its statistics, and then a table that defeats the textbook formula."""

import numpy as np

from surefit import LinearRegression, correlation

x, y = np.array([1, 2, 3, 4, 5]), np.array([2, 4, 5, 4, 5])
model = LinearRegression().fit(x[:, None], y)
low, high = model.predict_interval([[6]])[0]
print(model.summary(x[:, None], y))
print(f"\nThe correlation is {correlation(x, y):.4f}, and its square is R².")
print(f"At x = 6 expect {model.predict([[6]])[0]:.1f}, and with 95% chance {low:.2f} to {high:.2f}.")

# A job costs 2 for each second that it runs. Its start and end times agree to eight digits.
rng = np.random.default_rng(3)
start, seconds = 1.7e9 + rng.uniform(0, 3e7, 400), rng.uniform(0, 10, 400)
times, cost = np.c_[start, start + seconds], 2 * seconds + rng.normal(0, 0.1, 400)
model = LinearRegression().fit(times, cost)
print(f"\ncost = {model.coef_[1]:.4f} end {model.coef_[0]:+.4f} start, R² {model.score(times, cost):.5f}")
