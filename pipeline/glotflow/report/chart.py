"""The specification of a chart, and its rendering as SVG with matplotlib."""

import io
import math
import textwrap
import warnings
from typing import Any, Literal, NamedTuple

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

MAX_PANEL_COLUMNS = 4
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",  # Keep text as text: the viewer's fonts cover more scripts than matplotlib's.
    "svg.hashsalt": "",
    "text.parse_math": False,
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


class Chart(NamedTuple):
    """A figure with one subplot for each value of the `panel` column of `points`."""

    paper: str
    title: str
    kind: Literal["line", "bar", "scatter"]
    x_label: str
    points: pd.DataFrame  # Columns: panel, series, x, y, and optionally low and high for error bars.


def render_svg(chart: Chart) -> str:
    """Return `chart` as an SVG document that is identical between runs."""
    panels = list(chart.points.groupby("panel", sort=False))
    series_names = list(chart.points["series"].unique())
    column_count = min(len(panels), MAX_PANEL_COLUMNS)
    row_count = math.ceil(len(panels) / column_count)
    panel_width = 7.5 if chart.kind == "bar" else min(4.4, 11 / column_count)
    panel_height = 2.8 if row_count == 1 else 1.9
    figure_width = panel_width * column_count
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure = Figure((figure_width, panel_height * row_count + 0.6), layout="constrained")
        legend_handles = {}
        for panel_number, (panel_title, panel_points) in enumerate(panels, 1):
            axes = figure.add_subplot(row_count, column_count, panel_number, title=panel_title)
            for name, points in panel_points.groupby("series", sort=False):
                legend_handles[name] = _plot_series(
                    axes, chart.kind, points, panel_points["x"], series_names.index(name), len(series_names)
                )
        figure.supxlabel(chart.x_label, size=9)
        if chart.kind == "bar" or chart.points.groupby("panel")["series"].nunique().max() > 1:
            figure.legend(
                list(legend_handles.values()),
                list(legend_handles),
                loc="outside upper center",
                ncols=min(len(legend_handles), int(figure_width / 1.2)),
            )
        figure.savefig(svg := io.StringIO(), format="svg", metadata={"Date": None, "Creator": None})
    return svg.getvalue()


def _plot_series(
    axes: Axes, kind: str, points: pd.DataFrame, panel_x: pd.Series, series_index: int, series_count: int
) -> Any:
    """Plot `points` on `axes` and return the legend handle. `panel_x` has the x values of every series."""
    color = f"C{series_index}"
    if kind == "scatter":
        return axes.scatter(points["x"], points["y"], 12, color, alpha=0.7, linewidths=0)
    errors = None
    if "low" in points:
        errors = np.clip([points["y"] - points["low"], points["high"] - points["y"]], 0, None)
    if kind == "bar":
        categories = list(panel_x.unique())
        axes.set_xticks(range(len(categories)), [textwrap.fill(category, 14) for category in categories])
        positions = points["x"].map(categories.index) + 0.8 * ((series_index + 0.5) / series_count - 0.5)
        return axes.bar(
            positions, points["y"], 0.8 / series_count, yerr=errors, color=color, error_kw={"linewidth": 0.7}
        )
    _configure_numeric_x_axis(axes, panel_x)
    order = np.argsort(points["x"].to_numpy())
    return axes.errorbar(
        points["x"].to_numpy()[order],
        points["y"].to_numpy()[order],
        None if errors is None else errors[:, order],
        marker="o" if len(points) < 20 else "",
        markersize=3,
        color=color,
        elinewidth=0.7,
    )


def _configure_numeric_x_axis(axes: Axes, x_values: pd.Series) -> None:
    """Use a log scale for a few values over a wide range, as beam and batch sizes grow geometrically."""
    if x_values.min() > 0 and x_values.max() > 8 * x_values.min() and x_values.nunique() <= 8:
        axes.set_xscale("log")
        axes.set_xticks(x_values.unique(), list(map(str, x_values.unique())))
        axes.minorticks_off()
    else:
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True, min_n_ticks=1))
