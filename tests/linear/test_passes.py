import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, special

from surefit.compute.blocks import RowBlocks
from surefit.compute.columns import ColumnFrame
from surefit.compute.gram import Selection, grams, mirrored
from surefit.compute.moments import column_moments
from surefit.linear.curvature import curvature_moments
from surefit.linear.hessian import hessian
from surefit.linear.losses import SQUARED, SQUARED_HINGE, log_loss_of, margin_loss
from surefit.linear.model import Model
from surefit.linear.newton import newton
from surefit.linear.objective import Objective
from surefit.linear.scores import block_probabilities, block_winners, scores_of
from tests.linear import naive

LOSSES = [SQUARED, log_loss_of(2), log_loss_of(3), log_loss_of(19), SQUARED_HINGE, margin_loss(0.7)]


def problem(n, d, loss, layout=np.asarray, alpha=0.0):
    rng = np.random.default_rng(n + d)
    X = rng.normal(size=(n, d)) * (rng.random((n, d)) < 0.4)
    X[:, d // 2] += 50 * (rng.random(n) < 0.9)
    targets = rng.integers(loss.outputs, size=n) * 1.0 if loss.outputs > 1 else rng.choice([-1.0, 1.0], n)
    weights, shifts = rng.integers(0, 4, n) + 0.5 * (np.arange(n) == 0), rng.random(n)
    objective = Objective.of(layout(X), targets, weights, loss, alpha, True, shifts)
    Z = np.c_[X - objective.frame.centre, np.ones(n)]
    return objective, lambda parameters: naive.derivatives(loss, Z, parameters, targets, weights, shifts)


@pytest.mark.kernels
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("n", "d"), [(1, 1), (5, 7), (33, 8), (67, 17), (260, 31)])
def test_passes_match_the_formulas_at_ragged_edges(n, d, layout):
    for loss in LOSSES:
        objective, derivatives = problem(n, d, loss, layout)
        parameters = np.random.default_rng(0).normal(0, 0.2, objective.shape)
        value, gradient, matrix = derivatives(parameters)
        point = objective.at(parameters)
        assert_allclose(point.value, value, rtol=1e-12)
        assert_allclose(point.gradient, gradient, rtol=1e-10, atol=1e-9)
        scales = np.repeat(np.append(objective.frame.scale, 1), loss.outputs)
        assert_allclose(hessian(objective) / np.outer(scales, scales), matrix, rtol=1e-10, atol=1e-9)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("loss", LOSSES)
def test_hessian_products_and_diagonals_match_the_matrix(loss, layout):
    objective, derivatives = problem(71, 9, loss, layout)
    parameters, direction = np.random.default_rng(0).normal(0, 0.2, (2, *objective.shape))
    matrix = derivatives(parameters)[2]
    objective.at(parameters)
    assert_allclose(objective.hessian_times(direction).ravel(), matrix @ direction.ravel(), atol=1e-8)
    mass, _, squares = curvature_moments(objective)
    assert_allclose(np.vstack([squares, mass]).ravel(), matrix.diagonal(), rtol=1e-7)


@pytest.mark.kernels
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-11), (np.float32, 1e-3)])
@pytest.mark.parametrize(("d", "extra"), [(1, 0), (6, 1), (15, 3), (16, 0), (45, 20)])
def test_grams_of_picked_rows(d, extra, dtype, tolerance):
    rng = np.random.default_rng(d)
    X, extras = rng.normal(3, 1, (300, d)), rng.normal(size=(300, extra))
    X.setflags(write=False)
    frame = ColumnFrame(rng.normal(size=d + extra), 0.5 ** rng.integers(3, size=d + extra))
    selection = Selection(rng.integers(300, size=280), rng.random(280), np.array([0, 0, 1, 280]))
    Z = np.c_[(np.c_[X, extras] - frame.centre) * frame.scale, np.ones(300)][selection.picks]
    expected = [Z[part].T * selection.weights[part] @ Z[part] for part in (slice(0), slice(1), slice(1, 280))]
    assert_allclose(mirrored(grams(X, extras, selection, frame, dtype)), expected, atol=tolerance)


@pytest.mark.parametrize("loss", [log_loss_of(2), log_loss_of(3)])
def test_a_sampled_hessian_is_near_the_exact_one(loss):
    objective, _ = problem(20_000, 4, loss)
    objective.at(np.full(objective.shape, 0.01))
    exact, sampled = hessian(objective), hessian(objective, terms=4000)
    error = np.abs(sampled - exact) / np.sqrt(np.outer(exact.diagonal(), exact.diagonal()))
    assert 1e-4 < error.max() < 0.2


@pytest.mark.parametrize("loss", [SQUARED, log_loss_of(2), log_loss_of(3), SQUARED_HINGE, margin_loss(0.7)])
@pytest.mark.parametrize(("n", "d", "layout"), [(300, 5, np.asarray), (60, 400, sparse.csr_array)])
def test_newton_reaches_a_stationary_point(n, d, layout, loss):
    objective, derivatives = problem(n, d, loss, layout, alpha=2.0)
    solution = newton(objective)
    gradient = derivatives(solution.parameters)[1]
    gradient[:-1] += 2 * solution.parameters[:-1]
    assert solution.convergence.converged
    assert np.abs(gradient).max() < 1e-4


@pytest.mark.kernels
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("n", "d"), [(1, 1), (37, 9), (70, 35)])
def test_predictions_match_the_formulas_for_any_number_of_outputs(n, d, layout):
    rng = np.random.default_rng(n)
    X = rng.normal(size=(n, d)) * (rng.random((n, d)) < 0.6) * 10.0 ** rng.integers(-1, 4, (n, 1))
    X[-1] = 0  # with these intercepts, a tie
    for outputs in (1, 3, 4, 5, 6, 7, 18):
        coef, intercept = rng.normal(size=(outputs, d)), np.minimum(np.arange(outputs), 1.0)
        expected, blocks = X @ coef.T + intercept, RowBlocks(layout(X))
        every = np.c_[np.zeros(n), expected] if outputs == 1 else expected
        model = Model.uncentred(coef, intercept, layout is np.asarray)
        probabilities, winners = np.empty(every.shape), np.empty(n, np.intp)
        assert block_probabilities(blocks.rows, probabilities, model)
        assert block_winners(blocks.rows, winners, model, np.arange(every.shape[1]))
        assert_allclose(scores_of(blocks.rows, model), expected, atol=1e-10)
        assert_allclose(probabilities, special.softmax(every, axis=1), rtol=1e-10, atol=1e-300)
        assert winners.tolist() == every.argmax(axis=1).tolist()


@pytest.mark.kernels
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("n", "d", "outputs"), [(1, 1, 1), (6, 17, 1), (23, 33, 3)])
def test_column_moments(n, d, outputs, layout):
    rng = np.random.default_rng(n)
    X, centre = (rng.normal(size=shape) * (rng.random(shape) < 0.5) for shape in ((n, d), d))
    weights = rng.integers(3, size=(n, outputs)) * 1.0
    _, sums, squares = column_moments(RowBlocks(layout(X)).rows, weights, centre)
    assert_allclose([sums, squares], [(X - centre).T ** power @ weights for power in (1, 2)], atol=1e-12)
