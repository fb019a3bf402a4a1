import io

import numpy as np
import polars as pl
import pytest

from surefit import studies

THERMOSTAT = """State;Action;Next State;Reward
Cold;ON;Okay;0
Cold;none;cold ;-1
Okay;ON;Hot;-1
Okay;none;Cold;1
Hot;ON;Hot;-1
Hot;none;Okay;-2
"""


def test_a_transition_table_gives_the_known_values():
    study = studies.qlearn(io.StringIO(THERMOSTAT), discount=0.9, steps=100_000)
    assert [row[:2] for row in study.exhibit("Policy").rows] == [
        ("Cold", "ON"),
        ("Okay", "none"),
        ("Hot", "none"),
    ]
    np.testing.assert_allclose(study.model.values_, np.array([90, 100, 52]) / 19, atol=1e-3)
    assert study.numbers["regret"] == 0
    assert "optimal" in study.verdict[0]


def test_a_log_gets_an_interval_and_no_claim_of_optimality():
    rng = np.random.default_rng(0)
    stock, order = rng.integers(3, size=(2, 600))
    log = pl.DataFrame(
        {
            "stock": stock,
            "action": order,
            "then": np.minimum(order + stock // 2, 2),
            "reward": stock - order / 2 + rng.normal(size=600),
        }
    )
    study = studies.qlearn(
        log, column=["state=stock", "next_state=then"], start=["0"], discount=0.8, steps=100_000
    )
    low, high = study.numbers["interval"]
    assert low < study.numbers["corrected_value"] < high
    assert study.numbers["regret"] is None
    assert study.model.states_ == (0, 1, 2)
    assert "Read as a log" in study.notes[0]


def test_a_gymnasium_id_is_judged_against_its_exact_value():
    study = studies.qlearn("FrozenLake-v1", steps=1_000_000)
    assert study.numbers["optimal_value"] == pytest.approx(0.542026, abs=1e-6)
    assert studies.evaluate(study, "FrozenLake-v1").numbers["policy_value"] == pytest.approx(
        study.numbers["policy_value"]
    )


def test_an_environment_with_no_table_claims_no_regret():
    study = studies.qlearn("Blackjack-v1", steps=2000)
    assert study.numbers["regret"] is None
    assert "regret is unknown" in study.verdict[1]
    assert studies.predict(study, pl.DataFrame({"state": ["(0, 0, 0)"]})).added["prediction"][0] is None


def test_states_are_found_however_they_are_typed():
    study = studies.qlearn("gridworld", steps=100_000)
    found = studies.predict(study, io.StringIO('id,State\n1,"(0, 4)"\n2,"3,0"\n3,moon\n'))
    assert found.added["prediction"].to_list() == ["right", "up", None]
    assert not found.passed
    assert ['"moon"' in note.text for note in found.notes if note.warning] == [True]


def test_a_policy_is_valued_in_a_changed_process():
    study = studies.qlearn(io.StringIO(THERMOSTAT), discount=0.9, steps=100_000)
    changed = studies.evaluate(
        study, io.StringIO(THERMOSTAT.replace("Hot;ON;Hot;-1", "Hot;ON;Hot;9")), start=["hot"]
    )
    assert changed.numbers == pytest.approx(
        {"policy_value": 52 / 19, "optimal_value": 90, "regret": 90 - 52 / 19}
    )


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ("a,x,b,1\nb,x,,2", {}, "next_state is missing in line 3"),
        ("a,x,b,1\nb,x,end,2", {}, "--terminal STATE"),
        ("a,x,a,1\na,x,a,2", {"log": False}, "pass --log"),
        ("a,x,a,1\na,y,a,much", {}, "line 3"),
        ("a,x,a,1", {"start": ["b"]}, '--start names "b"'),
        ("a,x,a,1", {"column": ["stock"]}, "ROLE=NAME"),
        ("a,x,a,1", {"discount": 2}, "--discount"),
    ],
)
def test_a_faulty_table_is_named(rows, options, message):
    with pytest.raises(ValueError, match=message):
        studies.qlearn(io.StringIO(f"state,action,next_state,reward\n{rows}\n"), **options)
