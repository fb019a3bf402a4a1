"""`surefit demo`: a command for each method, run on data that comes with the install."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

lazy from surefit.studies.examples import write_example

FOLDER = "surefit-demo"

#: What the example is, its input, and the rest of its command.
_EXAMPLES = {
    "kmeans": (
        "The chemistry of 178 Italian wines (Forina and others).",
        "wine.csv",
        "--labels {}/wine-clusters.csv",
    ),
    "linear": (
        "How diabetes progressed in 442 patients (Efron and others).",
        "diabetes.csv",
        "--target progression --categorical sex",
    ),
    "logistic": (
        "Cell nuclei from 569 breast masses (Wolberg, Street and Mangasarian).",
        "tumours.csv",
        "--target diagnosis --positive malignant",
    ),
    "svm": ("Two made-up crescents, which no straight line can part.", "moons.csv", "--target moon"),
    "dbscan": ("Two made-up rings, and some stray points.", "rings.csv", "--min-samples 10"),
    "qlearn": ("A walk to the goal, past holes and walls.", "", "gridworld --discount 0.95"),
    "quantize": ("A photograph by danielbuechele (CC BY 2.0).", "china.png", "-k 8 -o {}/china-8.png"),
}


def demo(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="[NAME]", help=f"One of {', '.join(_EXAMPLES)}.")] = "kmeans",
) -> None:
    """Run a worked example, writing its files into ./surefit-demo."""
    if name not in _EXAMPLES:
        raise ValueError(f"there is no demo {name!r}; choose from {', '.join(_EXAMPLES)}")
    story, file, rest = _EXAMPLES[name]
    try:
        Path(FOLDER).mkdir(exist_ok=True)
    except OSError as error:
        raise ValueError(
            f"cannot make the folder {FOLDER}: {error.strerror}; run the demo elsewhere"
        ) from None
    if file:
        write_example(Path(FOLDER, file))
    outputs = ["--report", f"{FOLDER}/{name}.html"] if name == "quantize" else ["-o", f"{FOLDER}/{name}"]
    words = [name, *[f"{FOLDER}/{file}"] * bool(file), *rest.format(FOLDER).split(), *outputs]
    typer.echo(story)
    typer.secho(f"$ surefit {shlex.join(words)}\n", bold=True)
    if status := context.find_root().command.main(words, "surefit", standalone_mode=False, obj=words):
        raise typer.Exit(status)
