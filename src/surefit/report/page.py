"""Filling the page's template from a study."""

import base64
import functools
import hashlib
import os
import platform
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import jinja2
from markupsafe import Markup, escape

import surefit
from surefit.compute.text import printable
from surefit.report.charts import charts_of, convergence_chart
from surefit.report.drawing import markup
from surefit.report.slider import Slider
from surefit.studies.exhibit import Exhibit, shown
from surefit.studies.study import Study
from surefit.tables.outputs import atomic_write

_MOST_ROWS, _MOST_COLUMNS, _MOST_CELLS = 500, 40, 4000
_MOST_LETTERS = 400  # of a cell
_MOST_SENTENCES = 500
_LIBRARIES = {
    "NumPy": "numpy",
    "SciPy": "scipy",
    "Numba": "numba",
    "Polars": "polars",
    "scikit-learn": "sklearn",
}


@dataclass(frozen=True)
class _Table:
    """As much of an exhibit as a page has room for."""

    title: str
    caption: str
    headings: tuple[str, ...]
    numeric: list[bool]
    rows: list[list[str]]
    omitted: str

    @classmethod
    def of(cls, exhibit: Exhibit) -> _Table:
        headings = exhibit.headings[:_MOST_COLUMNS]
        rows = exhibit.rows[: min(_MOST_ROWS, _MOST_CELLS // max(len(headings), 1))]
        part = Exhibit(exhibit.title, headings, tuple(row[:_MOST_COLUMNS] for row in rows))
        cuts = (len(rows), len(exhibit.rows), "rows"), (len(headings), len(exhibit.headings), "columns")
        omitted = " and ".join(f"{kept:,} of {every:,} {what}" for kept, every, what in cuts if kept < every)
        cells = [
            [cell[:_MOST_LETTERS] + "…" * (len(cell) > _MOST_LETTERS) for cell in row] for row in part.cells()
        ]
        return cls(exhibit.title, exhibit.caption, headings, part.numeric, cells, omitted)


def render(study: Study, command: str | None = None) -> str:
    """The page. `command` is the command line that made the study, if one did."""
    templates = _templates()
    slider, progress = Slider.of(study), convergence_chart(study)
    script = templates.get_template("slider.js").render()
    columns = Exhibit("Columns", ("column", "what was done"), tuple(study.columns.items()))
    return templates.get_template("report.html").render(
        study=study,
        figures=[(chart, markup(chart, f"figure {place}")) for place, chart in enumerate(charts_of(study))],
        progress=progress and (progress, markup(progress, "convergence")),
        slider=slider,
        script=Markup(script),
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        tables=[_Table.of(exhibit) for exhibit in study.exhibits if exhibit.rows],
        columns=_Table.of(columns),
        most_sentences=_MOST_SENTENCES,
        command=command or study.call,
        versions=_versions(),
    )


def write_report(study: Study, path: str | os.PathLike[str], command: str | None = None) -> Path:
    """Write the page whole, or not at all."""
    with atomic_write(path) as partial:
        partial.write_bytes(render(study, command).encode())
    return Path(path)


def notebook_html(study: Study) -> str:
    """The page in a frame, so that it and the notebook cannot restyle or script each other."""
    frame = Markup(
        '<iframe title="{}" sandbox="allow-scripts" style="width:100%;height:760px;border:0;resize:vertical"'
        ' srcdoc="{}"></iframe>'
    )
    return str(frame.format(printable(study.title), render(study)))


@functools.cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("surefit.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else printable(str(value)),
    )
    templates.filters |= {"shown": shown, "with_options": _with_options}
    return templates


def _with_options(sentence: str) -> Markup:
    """Options such as `--drop` set as code, which a line does not break in."""
    return Markup(re.sub(r"(?<=[ (])--[a-z][a-z-]*", r"<code>\g<0></code>", str(escape(printable(sentence)))))


def _versions() -> str:
    libraries = [
        f"{name} {sys.modules[module].__version__}"
        for name, module in _LIBRARIES.items()
        if module in sys.modules
    ]
    return ", ".join([f"surefit {surefit.__version__}", f"Python {platform.python_version()}", *libraries])
