"""Linear models: least squares, logistic regression and gradient descent."""
