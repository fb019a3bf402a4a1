"""Support vector machines."""

from surefit.svm.linear_svc import LinearSVC
from surefit.svm.svc import SVC
from surefit.svm.tuning import Tuning, tune_svc

__all__ = ["SVC", "LinearSVC", "Tuning", "tune_svc"]
