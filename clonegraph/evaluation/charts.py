"""Line charts as coordinates, which the report's template draws as inline SVG."""

import math
from dataclasses import dataclass

import numpy as np

WIDTH, HEIGHT = 300, 190
MOST_POINTS = 600

Curve = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    lines: dict[str, str]  # name -> SVG points
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    rule: float | None  # where a vertical line marks the threshold
    filled: bool


def chart(
    title: str,
    x_label: str,
    curves: dict[str, Curve],
    *,
    log_x: bool = False,
    rule: float | None = None,
    filled: bool = False,
) -> Chart:
    if log_x:
        curves = {name: (np.log10(x), y) for name, (x, y) in curves.items()}
    x_ticks = _ticks(np.concatenate([x for x, _ in curves.values()]), whole=log_x)
    y_ticks = _ticks(np.concatenate([y for _, y in curves.values()]))

    def across(x: np.ndarray) -> np.ndarray:
        return np.interp(x, x_ticks[[0, -1]], [0, WIDTH]).round(1)

    def down(y: np.ndarray) -> np.ndarray:
        return np.interp(y, y_ticks[[0, -1]], [HEIGHT, 0]).round(1)

    return Chart(
        title,
        x_label,
        {name: _points(across(x), down(y)) for name, (x, y) in curves.items()},
        [(float(across(tick)), f"{10.0**tick if log_x else tick:g}") for tick in x_ticks],
        [(float(down(tick)), f"{tick:g}") for tick in y_ticks],
        None if rule is None else float(across(np.array(rule))),
        filled,
    )


def _ticks(values: np.ndarray, whole: bool = False) -> np.ndarray:
    """About five round numbers that span the values."""
    low, high = float(values.min()), float(values.max())
    rough = (high - low or abs(high) or 1) / 6
    power = 10 ** math.floor(math.log10(rough))
    step = 1 if whole else next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
    first = math.floor(low / step + 1e-9)
    return np.arange(first, max(math.ceil(high / step - 1e-9), first + 1) + 1) * step


def _points(x: np.ndarray, y: np.ndarray) -> str:
    """A long curve is thinned evenly along its drawn length, which keeps its corners."""
    kept = np.arange(len(x))
    if len(x) > MOST_POINTS:
        travelled = np.hypot(np.diff(x, prepend=x[0]), np.diff(y, prepend=y[0])).cumsum()
        kept = np.unique(np.searchsorted(travelled, np.linspace(0, travelled[-1], MOST_POINTS)))
    return " ".join(f"{x[i]:g},{y[i]:g}" for i in np.append(kept, kept[-1]))  # doubled, so that a lone point is a dot
