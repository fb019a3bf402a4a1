"""Predict a diagnosis from unscaled measurements, and read the odds ratios off the same model."""

from sklearn.datasets import load_breast_cancer
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import train_test_split

from surefit import LogisticRegression, log_loss

# The Wisconsin diagnostic data (Wolberg, Street and Mangasarian), which scikit-learn includes.
tumours = load_breast_cancer()
columns = [1, 3, 8]
X, X_test, y, y_test = train_test_split(
    tumours.data[:, columns], tumours.target_names[tumours.target], test_size=0.2, random_state=42
)

model = LogisticRegression(alpha=0).fit(X, y)
print("x0, x1, x2:", ", ".join(tumours.feature_names[columns]), end="\n\n")
print(model.summary(X, y))
print(f"\nThe fit {model.convergence_}.")
print(f"Test accuracy {model.score(X_test, y_test):.3f}")
print(f"Test log loss {log_loss(y_test, model.predict_proba(X_test)):.3f}")
print(confusion_matrix(y_test, model.predict(X_test)))
