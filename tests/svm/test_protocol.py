from sklearn.utils.estimator_checks import parametrize_with_checks

from surefit import SVC, LinearSVC


def expected_failures(estimator):
    reason = "weights and repeats have the same optimum, which is found to within tol, not to 1e-7"
    return {f"check_sample_weight_equivalence_on_{layout}_data": reason for layout in ("dense", "sparse")}


@parametrize_with_checks(
    [SVC(), SVC(kernel="linear"), SVC(kernel="precomputed"), LinearSVC(), LinearSVC(loss="hinge")],
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
