"""`surefit qlearn`."""

from typing import Annotated, Any

import typer

from surefit.cli import options
from surefit.cli.fitting import fit_and_tell


@options.taking(options.fitting, options.process, options.reading)
def qlearn(
    source: Annotated[
        str,
        typer.Argument(
            metavar="SOURCE", help="thermostat, gridworld, a Gymnasium id, a transition table or a log."
        ),
    ],
    discount: Annotated[
        float, typer.Option(metavar="D", help="What a reward is worth one step later.")
    ] = 0.99,
    steps: Annotated[int | None, typer.Option(metavar="N", help="How many steps to learn for.")] = None,
    learning_rate: Annotated[
        float | None, typer.Option(metavar="RATE", help="Default: it falls with experience.")
    ] = None,
    exploration: Annotated[
        float | None, typer.Option(metavar="P", help="The chance of a random action. Default: 0.3.")
    ] = None,
    sarsa: Annotated[
        bool, typer.Option("--sarsa", help="Learn by Sarsa, which allows for exploring.")
    ] = False,
    **shared: Any,
) -> None:
    """Learn the best action for each state, and say how near to optimal that policy is."""
    learning: dict[str, Any] = {"steps": steps, "learning_rate": learning_rate, "exploration": exploration}
    fit_and_tell("qlearn", source, discount=discount, sarsa=sarsa, **learning, **shared)
