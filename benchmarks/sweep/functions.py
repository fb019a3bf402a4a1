"""The metrics beside scikit-learn's or NumPy's, and the reinforcement learners beside a plain loop."""

from functools import partial
from importlib import import_module

import numpy as np
from scipy import special

from benchmarks.row import OURS, Row, Standard
from benchmarks.rows import reinforcement
from benchmarks.sweep.estimators import TIE
from benchmarks.sweep.inputs import is_large_and_dense, laid_out, table

SAME_VALUE = Standard(
    "within 1e-5", lambda ours, peers: all(abs(ours - peer) <= 1e-5 * abs(peer) for peer in peers.values())
)
IN_NUMPY = {"covariance": partial(np.cov, rowvar=False), "correlation": partial(np.corrcoef, rowvar=False)}


def values(name, layout):
    X, y = table(name, "value")
    both = laid_out(np.c_[y, y + X[:, 0]], layout)
    return (both["x0"], both["x1"]) if layout in ("pandas", "Polars") else np.ascontiguousarray(both.T)


def probabilities(name, layout):
    X, y = table(name, "classes")
    return y, laid_out(special.softmax(X, axis=1), layout)


def clusters(name, layout):
    X, labels = table(name, "cluster")
    return laid_out(X, layout), labels


def columns(name, layout):
    return (laid_out(table(name, "value")[0], layout),)


def metric(function, arguments, name, layout):
    def contender(module):
        def prepare(data):
            return partial(getattr(import_module(module), function) if module else IN_NUMPY[function], *data)

        return prepare

    peer = (
        {"NumPy": contender(None)} if function in IN_NUMPY else {"scikit-learn": contender("sklearn.metrics")}
    )
    return Row(
        f"{function} {name} {layout}",
        "",
        2 if is_large_and_dense(name) else TIE,
        partial(arguments, name, layout),
        {OURS: contender("surefit"), **peer},
        lambda _, answer: float(np.abs(np.asarray(answer)).sum()),
        SAME_VALUE,
    )


def learning(learner, environment, **options):
    """One loop stands beside both learners, since their steps cost the same."""

    def make():
        import gymnasium

        return gymnasium.make(environment, **options)

    def ours(env):
        model = getattr(import_module("surefit"), learner)(
            reinforcement.DISCOUNT, n_steps=20_000, random_state=0
        )
        return lambda: import_module("sklearn").clone(model).fit(env).policy_

    contenders = {OURS: ours, "NumPy loop": partial(reinforcement.numpy_loop, n_steps=20_000)}
    name = f"{learner}.fit 20000 steps of {environment}"
    return Row(name, "", TIE, make, contenders, reinforcement.regret, reinforcement.NO_MORE_REGRET)


CELLS = [
    metric("mean_absolute_error", values, "200x1", "float64"),
    metric("mean_absolute_error", values, "1000000x1", "float32"),
    metric("mean_squared_error", values, "1000000x1", "float64"),
    metric("root_mean_squared_error", values, "20000x1", "pandas"),
    metric("r2_score", values, "200x1", "Polars"),
    metric("r2_score", values, "1000000x1", "float64"),
    metric("log_loss", probabilities, "200x10", "float64"),
    metric("log_loss", probabilities, "1000000x10", "float32"),
    metric("silhouette_score", clusters, "200x5", "float64"),
    metric("silhouette_score", clusters, "3000x5000/40", "CSR"),
    metric("silhouette_score", clusters, "10000x300", "float32"),
    metric("silhouette_samples", clusters, "digits", "pandas"),
    metric("covariance", columns, "20000x12", "pandas"),
    metric("covariance", columns, "1000000x30", "float64"),
    metric("correlation", columns, "20000x300", "Fortran"),
    learning("QLearning", "FrozenLake-v1"),
    learning("Sarsa", "FrozenLake-v1", is_slippery=False),
]
