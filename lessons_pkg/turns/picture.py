"""A picture of a reader's result, as plain numbers that the page or matplotlib can draw."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .cases import silence

MOST_POINTS, MOST_CURVES, MOST_BINS = 2000, 60, 30


@dataclass(frozen=True)
class Picture:
    """What to draw from the reader's variables, once their code has run.

    Each of `histograms`, `lines` and `points` maps a label to an expression, written as text.

    Parameters
    ----------
    xlabel, ylabel : str
        The names of the axes.
    alt : str
        A sentence that says what the picture shows.
    histograms : dict, optional
        Each gives the values to count. The bars have an area of 1.
    lines, points : dict, optional
        Each gives ``x, y``, or y alone. A table of y gives a faint curve for each row.

    Examples
    --------
    >>> chain = Picture("Step", "p", alt="Your chain wanders.", lines={"Chain": "my_path"})
    >>> chain.drawn_from({"my_path": [0.5, 0.7]})["marks"]
    [{'kind': 'line', 'label': 'Chain', 'x': [0.0, 1.0], 'y': [[0.5, 0.7]]}]
    """

    xlabel: str
    ylabel: str
    alt: str
    histograms: Mapping[str, str] = field(default_factory=dict)
    lines: Mapping[str, str] = field(default_factory=dict)
    points: Mapping[str, str] = field(default_factory=dict)

    def expressions(self) -> Iterator[tuple[str, str, str]]:
        """Give the kind, the label and the code of each mark, from back to front."""
        kinds = {"area": self.histograms, "line": self.lines, "points": self.points}
        for kind, marks in kinds.items():
            yield from ((kind, label, code) for label, code in marks.items())

    def drawn_from(self, names: Mapping[str, Any]) -> dict[str, Any]:
        """Work out every mark. None stands for a value that cannot be drawn."""
        marks = []
        for kind, label, code in self.expressions():
            with silence():
                x, y = _positions(kind, eval(code, dict(names)))
            every = 1 + len(x) // MOST_POINTS
            rows = [_finite(row[::every]) for row in y[:MOST_CURVES]]
            marks.append({"kind": kind, "label": label, "x": _finite(x[::every]), "y": rows})
        return {"xlabel": self.xlabel, "ylabel": self.ylabel, "alt": self.alt, "marks": marks}


def _positions(kind: str, value: Any) -> tuple[Any, Any]:
    if kind == "area":
        heights, edges = _histogram(np.asarray(value, dtype=float).ravel())
        return np.repeat(edges, 2), [np.pad(np.repeat(heights, 2), 1)]
    x, y = value if isinstance(value, tuple) else (np.arange(np.shape(value)[-1]), value)
    x, y = np.asarray(x, dtype=float), np.array(y, dtype=float, ndmin=2)
    if x.ndim != 1 or y.shape[1:] != x.shape:
        raise ValueError(f"x has the shape {x.shape}, but y has {y.shape}.")
    return x, y


def _histogram(values: Any) -> tuple[Any, Any]:
    values = values[np.isfinite(values)]
    bins: Any = min(MOST_BINS, 2 + int(1.5 * values.size**0.5))
    if np.all(values == np.round(values)):  # Each bar must hold equally many whole numbers.
        width = 1 + np.ptp(values) // bins
        bins = np.arange(values.min() - 0.5, values.max() + width, width)
    return np.histogram(values, bins, density=True)


def _finite(values: Any) -> list[float | None]:
    return [float(value) if np.isfinite(value) else None for value in values]


def show(drawing: Mapping[str, Any]) -> None:
    """Draw in a notebook what `Picture.drawn_from` gave."""
    import matplotlib.pyplot as plt

    _, ax = plt.subplots(figsize=(5.5, 3), layout="constrained")
    for place, mark in enumerate(drawing["marks"]):
        x, rows = np.array(mark["x"], dtype=float), np.array(mark["y"], dtype=float)
        look: dict[str, Any] = {"color": f"C{place}", "alpha": 0.25 if len(rows) > 1 else 0.8}
        if mark["kind"] == "area":
            ax.fill(x, rows[0], label=mark["label"], **look)
        else:
            first, *_ = ax.plot(x, rows.T, "-" if mark["kind"] == "line" else "o", **look)
            first.set_label(mark["label"])
    ax.set(xlabel=drawing["xlabel"], ylabel=drawing["ylabel"])
    ax.legend()
    plt.show()
