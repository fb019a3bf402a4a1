"""Exact DBSCAN in linear memory, and help in choosing its radius."""

from surefit.dbscan.choose import EpsChoice, EpsSweep, choose_eps
from surefit.dbscan.estimator import DBSCAN
from surefit.dbscan.metrics import EARTH_RADIUS

__all__ = ["DBSCAN", "EARTH_RADIUS", "EpsChoice", "EpsSweep", "choose_eps"]
