"""Tabular reinforcement learning: decision processes, their exact solution, and learning by trial."""

from surefit.reinforcement.curve import LearningCurve
from surefit.reinforcement.grid import Grid
from surefit.reinforcement.learners import QLearning, Sarsa
from surefit.reinforcement.log_report import LogReport
from surefit.reinforcement.mdp import BUILT_IN, MDP
from surefit.reinforcement.solve import Solution, assess_policy, discounted_return, evaluate_policy, solve_mdp

__all__ = [
    "BUILT_IN",
    "MDP",
    "Grid",
    "LearningCurve",
    "LogReport",
    "QLearning",
    "Sarsa",
    "Solution",
    "assess_policy",
    "discounted_return",
    "evaluate_policy",
    "solve_mdp",
]
