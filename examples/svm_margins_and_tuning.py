"""The widest margin between six points, and then a tuned kernel for handwritten digits."""

import math

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from surefit import SVC, tune_svc

points = [[1, 2], [1.5, 1.8], [5, 8], [8, 8], [1, 0.6], [9, 11]]
hard = SVC(kernel="linear", C=math.inf).fit(points, [0, 0, 1, 1, 0, 1])
print("support vectors:", hard.support_vectors_.tolist())
print("their multipliers:", abs(hard.dual_coef_[0]).round(6))
print(f"w = {hard.coef_[0].round(6)}, b = {hard.intercept_[0]:.6f}, margin 2/|w| = {hard.margin_:.6f}")

X, digit = load_digits(return_X_y=True)
X_train, X_test, odd_train, odd_test = train_test_split(X, digit % 2, random_state=0)
tuning = tune_svc(X_train, odd_train)
print("\nIs a digit odd? Cross-validated accuracy, by C (down) and gamma (across):")
print(" " * 6, *(f"{gamma:8.2g}" for gamma in tuning.gamma))
for C, scores in zip(tuning.C, tuning.scores, strict=True):
    print(f"{C:6g}", *(f"{score:8.3f}" for score in scores))
print(tuning)
print(f"on new digits: {tuning.model.score(X_test, odd_test):.3f}; {tuning.model.convergence_}")
