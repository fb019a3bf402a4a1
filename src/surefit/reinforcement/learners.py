"""Q-learning and Sarsa as estimators."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from surefit.compute.arrays import FloatArray
from surefit.compute.convergence import Convergence
from surefit.compute.parameters import check_integer, random_generator
from surefit.compute.threads import single_threaded_blas
from surefit.reinforcement.arenas import Agent, Simulation, Trial, arena_for, new_agent
from surefit.reinforcement.curve import LearningCurve
from surefit.reinforcement.log_report import report_on_log
from surefit.reinforcement.names import Names, format_q_table, predict_actions
from surefit.reinforcement.planning import greedy
from surefit.reinforcement.settings import Settings
from surefit.reinforcement.temporal_difference import AGENT
from surefit.reinforcement.training import Training, train


class _TemporalDifference(BaseEstimator):  # type: ignore[misc]
    _on_policy: bool
    _usual_exploration: Any
    _remedy: str

    def __init__(
        self,
        discount: float = 0.99,
        *,
        learning_rate: Any = "auto",
        exploration: Any = "auto",
        initial_q: float | str = "auto",
        n_steps: int | None = None,
        tol: float = 0.02,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.discount = discount
        self.learning_rate = learning_rate
        self.exploration = exploration
        self.initial_q = initial_q
        self.n_steps = n_steps
        self.tol = tol
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, source: Any) -> Self:
        """Learn afresh from an `MDP`, a Gymnasium environment, or the name of either."""
        self._learn(source, None, resume=False)
        self.convergence_.warn_if_short(self, self._remedy)
        return self

    def partial_fit(self, source: Any, n_steps: int | None = None) -> Self:
        """Carry on learning for `n_steps` more, by default as many as `fit` takes. It never warns."""
        n_steps = None if n_steps is None else check_integer("n_steps", n_steps)
        self._learn(source, n_steps, resume=hasattr(self, "q_table_"))
        return self

    def predict(self, states: Any) -> Any:
        """The chosen action's name for one state, or an array of them for a list or column of states.

        A state with no actions gives None.
        """
        if not hasattr(self, "policy_"):
            check_is_fitted(self)
        return predict_actions(self._states, self._actions, self.policy_, states)

    def format_q_table(self, max_rows: int | None = 30) -> str:
        """The Q-table with names, and a star on each chosen action."""
        check_is_fitted(self)
        return format_q_table(self._states, self._actions, self.q_table_, self.policy_, max_rows)

    @property
    def states_(self) -> tuple[Any, ...]:
        return self._states.labels

    @property
    def actions_(self) -> tuple[Any, ...]:
        return self._actions.labels

    @property
    def values_(self) -> FloatArray:
        return np.where(self.policy_ >= 0, self.q_table_.max(axis=1), 0)

    def _learn(self, source: Any, n_steps: int | None, *, resume: bool) -> None:
        settings = Settings.of(self, self._usual_exploration, on_policy=self._on_policy)
        rng = random_generator(self.random_state)
        with single_threaded_blas():
            arena = arena_for(source, settings.discount, optimistic=settings.initial_q is None)
            budget = settings.n_steps or arena.default_steps
            rules = settings.rules(budget)
            agent = (
                self._resumed(arena, rules) if resume else new_agent(arena, settings.initial_q, rules, rng)
            )
            training = train(arena, agent, n_steps or budget, self.verbose)
            report = None
            if arena.mdp is not None and arena.mdp.counts is not None:
                report = report_on_log(arena.mdp, greedy(agent.q), settings.discount, rng)
            self._keep(arena, agent, training, settings.tol, resume=resume)
            self.log_report_ = report

    def _resumed(self, arena: Simulation | Trial, rules: Any) -> Agent:
        """A copy of the agent as it was left, so that an interruption spoils nothing."""
        self._check_fitted_state()
        if (arena.states, arena.actions) != (self._states, self._actions) or not (
            arena.mdp is None or np.array_equal(arena.available, self.q_table_ > -np.inf)
        ):
            raise ValueError(
                "partial_fit needs the same states and actions as before; use fit to start afresh"
            )
        record = np.array([tuple(self._record)], AGENT)
        return Agent(self.q_table_.copy(), self.visits_.copy(), rules, record)

    def _keep(
        self, arena: Simulation | Trial, agent: Agent, training: Training, tol: float, *, resume: bool
    ) -> None:
        self._states: Names = arena.states
        self._actions: Names = arena.actions
        self._record: tuple[Any, ...] = agent.record[0].item()
        self.q_table_, self.visits_, self.policy_ = agent.q, agent.visits, greedy(agent.q)
        self.n_steps_, self.n_episodes_ = int(agent.record["steps"][0]), int(agent.record["episodes"][0])
        self.grid_ = None if arena.mdp is None else arena.mdp.grid
        self.learning_curve_: LearningCurve = (
            self.learning_curve_ + training.curve if resume else training.curve
        )

        judge = training.judge if len(training.curve.regret) else None
        self.regret_ = judge.regret(agent.q) if judge else None
        self.policy_value_ = judge.value(agent.q) if judge else None
        self.optimum_ = judge.optimum if judge else None
        measure = f"regret{'' if judge else ' on the estimated model,'} as a share of the optimal value"
        history = (self.convergence_.history if resume else ()) + training.shortfalls
        self.convergence_: Convergence = Convergence(
            history[-1] <= tol, self.n_steps_, history[-1], measure, history
        )

    def _check_fitted_state(self) -> None:
        shape = len(self._states), len(self._actions)
        tables: list[tuple[str, Any, type, tuple[int, ...]]] = [
            ("q_table_", self.q_table_, np.float64, shape),
            ("visits_", self.visits_, np.int64, shape),
            ("policy_", self.policy_, np.int64, shape[:1]),
        ]
        if self.optimum_ is not None:
            tables.append(("optimum_", self.optimum_.q_table, np.float64, shape))
            tables.append(("optimum_", self.optimum_.values, np.float64, shape[:1]))
        for name, table, dtype, expected in tables:
            if not (isinstance(table, np.ndarray) and table.dtype == dtype and table.shape == expected):
                raise ValueError(f"{name} must be an array of {np.dtype(dtype)} with shape {expected}")
        if 0 in shape or not (self.q_table_ < np.inf).all() or self.visits_.min() < 0:
            raise ValueError("q_table_ is empty or holds NaN or infinity, or visits_ a negative count")
        available = self.q_table_ > -np.inf
        acts = self.policy_ >= 0
        if (
            self.policy_.min() < -1
            or self.policy_.max() >= shape[1]
            or not available[acts, self.policy_[acts]].all()
        ):
            raise ValueError("policy_ holds an action that its state lacks")
        try:
            state, action = np.array(tuple(self._record), AGENT)[["state", "action"]].item()
        except TypeError, ValueError, OverflowError:
            raise ValueError("the record of where learning stopped is damaged") from None
        if state != -1 and not (
            0 <= state < shape[0] and 0 <= action < shape[1] and available[state, action]
        ):
            raise ValueError("the state or action at which learning stopped is out of range")
        if not (self.learning_curve_.is_consistent() and (self.grid_ is None or self.grid_.fits(*shape))):
            raise ValueError("learning_curve_ or grid_ has parts that do not agree")


class QLearning(_TemporalDifference):
    """Learn the optimal action values by trial: `Q(s, a) → reward + discount * max Q(s', ·)`.

    Parameters
    ----------
    discount : float from 0 to 1
    learning_rate : "auto", float or (first, last)
        "auto" is `(H + 1) / (H + visits)`, where the horizon `H` is `1 / (1 - discount)`, or less if
        episodes are short. A pair decays in a straight line over `n_steps`.
    exploration : "auto", float or (first, last)
        The chance of a random action. "auto" is 0.3.
    initial_q : "auto", "optimistic" or float
        "optimistic" is a value that no action can beat. "auto" is that with the "auto" rate, else 0.
    n_steps : int, optional
        By default 10 million (more for a large `MDP`), or 200,000 if the environment must be stepped.
    tol : float
        The regret, as a share of the optimal value, that counts as converged.
    random_state : int, Generator or None
    verbose : int

    Attributes
    ----------
    q_table_, visits_ : arrays of shape (states, actions)
        An action that a state lacks has the value -inf.
    policy_, values_ : arrays of shape (states,)
        The best action's index (-1 if there is none) and its learned value.
    states_, actions_ : tuple
    regret_, policy_value_ : float or None
        The optimal value less the policy's exact value, and the latter, averaged over start states.
        None unless the model is known.
    optimum_ : Solution or None
    log_report_ : LogReport or None
        Coverage and a bootstrap interval, for a process estimated from a log.
    learning_curve_ : LearningCurve
    grid_ : Grid or None
    n_steps_, n_episodes_ : int
    convergence_ : Convergence

    Examples
    --------
    >>> from surefit import MDP
    >>> agent = QLearning(discount=0.9, n_steps=10_000, random_state=0).fit(MDP.thermostat())
    >>> agent.predict("Cold"), agent.regret_
    ('ON', 0.0)
    """

    _on_policy = False
    _usual_exploration = 0.3
    _remedy = "Raise n_steps or exploration, or carry on with partial_fit."


class Sarsa(_TemporalDifference):
    """Learn the values of the policy being followed: `Q(s, a) → reward + discount * Q(s', a')`.

    These include the cost of exploring, so Sarsa keeps away from cliffs, and finds the optimal policy
    only as exploration fades. Its parameters and attributes are those of `QLearning`, except that
    `exploration="auto"` decays from 0.3 to 0.

    >>> from surefit import MDP
    >>> Sarsa(discount=0.9, n_steps=10_000, random_state=0).fit(MDP.thermostat()).predict(["Cold", "Hot"])
    array(['ON', 'OFF'], dtype='<U3')
    """

    _on_policy = True
    _usual_exploration = (0.3, 0.0)
    _remedy = (
        "Raise n_steps, and let exploration decay: while it lasts, Sarsa prefers safe actions to the best."
    )
