"""How a linear or logistic study fits: its penalty, and the exact method or a descent."""

from dataclasses import dataclass
from typing import Any

from surefit.compute.arrays import FloatArray
from surefit.compute.convergence import Convergence
from surefit.compute.parameters import check_choice, check_integer, check_number

AUTO = "auto"


def penalty_of(ridge: Any) -> float | None:
    """The strength that was asked for: 0 for no penalty, or None to choose one from the rows."""
    if ridge is None or ridge is False:
        return 0.0
    if ridge is True or ridge == AUTO:
        return None
    try:
        return check_number("--ridge", float(ridge), least=0)
    except TypeError, ValueError:
        raise ValueError(
            f"--ridge takes a number of 0 or more, or none to choose one, not {ridge!r}"
        ) from None


@dataclass(frozen=True)
class Solver:
    name: str
    epochs: int | None
    learning_rate: float | None
    batch_size: int | None
    seed: int

    def __post_init__(self) -> None:
        check_choice("--solver", self.name, ("exact", "gd", "adam"))
        given = {
            "--epochs": self.epochs,
            "--learning-rate": self.learning_rate,
            "--batch-size": self.batch_size,
        }
        for option, value in given.items():
            if value is not None and not self.descends:
                raise ValueError(f"{option} is for gradient descent; add --solver gd or --solver adam")
            if value is not None and option == "--learning-rate":
                check_number(option, value, above=0)
            elif value is not None:
                check_integer(option, value)

    @property
    def descends(self) -> bool:
        return self.name != "exact"

    def settings(self, shape: tuple[int, ...], alpha: float) -> dict[str, Any]:
        """For a gradient-descent estimator. Adam takes mini-batches, so that its time follows the rows."""
        usual_batch = max(32, shape[0] // 200) if self.name == "adam" else None
        return {
            "optimizer": self.name,
            "learning_rate": self.learning_rate or AUTO,
            "epochs": self.epochs,
            "batch_size": self.batch_size or usual_batch,
            "alpha": alpha,
            "record_path": shape[1] == 1,
            "random_state": self.seed,
        }

    def fit(self, estimator: Any, X: FloatArray, y: Any) -> Any:
        try:
            return estimator.fit(X, y)
        except ValueError as error:
            if "diverged" not in str(error):
                raise
            raise ValueError(
                f"gradient descent diverged at --learning-rate {self.learning_rate}; lower it, or leave it "
                "out"
            ) from None

    def warnings(self, convergence: Convergence) -> list[str]:
        if convergence.converged:
            return []
        remedy = (
            "raise --epochs, or leave out --learning-rate and --batch-size"
            if self.descends
            else "add --ridge, or --drop columns that nearly repeat others"
        )
        return [f"the fit {convergence}, so the coefficients are not the best ones; {remedy}"]

    def notes(self) -> list[str]:
        return ["gradient descent gives no intervals; --solver exact does"] * self.descends
