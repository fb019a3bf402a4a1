"""What every study finds, in the order in which a reader wants it."""

import dataclasses
import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from surefit.studies.exhibit import Exhibit
lazy from surefit.report import notebook_html  # it stands above the studies, so only a notebook loads it

if TYPE_CHECKING:
    from surefit.compute.convergence import Convergence


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Study:
    """Findings in plain words and tables. Each method's own kind of study adds its model and evidence.

    Attributes
    ----------
    method : the command's name.
    source : what messages call the input.
    verdict : the answer, in sentences.
    warnings : each names something to check, and its remedy.
    exhibits : the tables of results.
    numbers : the headline numbers, by name.
    notes : how the file was read, and what was done with its rows.
    columns : for each column, what was done with it.
    """

    method: str
    title: str
    source: str
    verdict: tuple[str, ...]
    warnings: tuple[str, ...] = ()
    exhibits: tuple[Exhibit, ...] = ()
    numbers: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    columns: dict[str, str] = field(default_factory=dict)
    convergence: Convergence | None = None
    seed: int | None = None
    #: The Python that repeats the study.
    call: str = ""

    def exhibit(self, title: str) -> Exhibit:
        for candidate in self.exhibits:
            if candidate.title == title:
                return candidate
        raise KeyError(f"no exhibit {title!r}; there are {[other.title for other in self.exhibits]}")

    def to_dict(self) -> dict[str, Any]:
        """The findings in JSON's types, in which a number that is not finite is None."""
        findings = {item.name: getattr(self, item.name) for item in dataclasses.fields(Study)}
        findings["exhibits"] = {
            table.title: {"headings": table.headings, "rows": table.rows} for table in self.exhibits
        }
        findings["convergence"] = self.convergence and dataclasses.asdict(self.convergence)
        return {name: _plain(value) for name, value in findings.items()}

    def __repr__(self) -> str:
        return "\n".join([self.title, *self.verdict, *(f"Warning: {text}" for text in self.warnings)])

    def _repr_html_(self) -> str:
        return notebook_html(self)


def _plain(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)
