import numpy as np
import polars as pl
import pytest


@pytest.fixture(scope="session")
def homes():
    """A price that is linear in area, age and town, and a sale that is logistic in them."""
    rng = np.random.default_rng(0)
    area, age = rng.normal(90, 25, 400).round(1), rng.uniform(0, 80, 400).round()
    town = rng.choice(["Ayr", "Ely", "Rye"], 400, p=[0.5, 0.3, 0.2])
    price = 50_000 + 2000 * area - 300 * age + 20_000 * (town == "Ely") + rng.normal(0, 15_000, 400)
    sold = 0.04 * (area - 90) - 0.02 * (age - 40) + (town == "Rye") + rng.logistic(size=400) > 0
    columns = {
        "area": area,
        "age": age,
        "town": town,
        "price": price.round(),
        "sold": np.where(sold, "yes", "no"),
    }
    return pl.DataFrame(columns)


@pytest.fixture(scope="session")
def groups():
    """Three far-apart groups of 90, 60 and 30 rows, in columns of very different units."""
    rng = np.random.default_rng(1)
    group = rng.permutation(np.repeat([0, 1, 2], [90, 60, 30]))
    points = np.array([[0, 0], [10, 0], [0, 10]])[group] + rng.normal(size=(180, 2))
    return pl.DataFrame(
        {"income": 30_000 + 1000 * points[:, 0], "visits": 5 + points[:, 1] / 10, "group": group}
    )
