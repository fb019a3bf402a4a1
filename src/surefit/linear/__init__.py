"""Linear models: least squares, logistic regression and gradient descent."""

from surefit.linear.gradient_descent import GradientDescentClassifier, GradientDescentRegressor
from surefit.linear.logistic import LogisticRegression
from surefit.linear.regression import AliasingWarning, LinearRegression, Ridge
from surefit.linear.separation import SeparationWarning
from surefit.linear.summary import Summary

__all__ = [
    "AliasingWarning",
    "GradientDescentClassifier",
    "GradientDescentRegressor",
    "LinearRegression",
    "LogisticRegression",
    "Ridge",
    "SeparationWarning",
    "Summary",
]
