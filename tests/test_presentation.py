"""Plots and reports of awkward results. The findings are made up: see nbs/59_examples.ipynb."""

import re
from dataclasses import replace
from datetime import UTC, datetime
from html import escape
from zoneinfo import ZoneInfo

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.dates import date2num
from matplotlib.figure import Figure

from shm_nb import plots
from shm_nb.assessment import Assessment
from shm_nb.examples import made_up
from shm_nb.finding import Finding

pytestmark = pytest.mark.filterwarnings("error")
ODD = r"<script>alert(1)</script>$\oops$"


def changed(result=None, summary=None, **fields):
    "A result with `fields` replaced in every finding; a callable is given the finding."
    result = result or made_up()
    findings = [
        replace(f, **{name: value(f) if callable(value) else value for name, value in fields.items()})
        for f in result.findings
    ]
    return Assessment(findings, [replace(result.summary, **summary or {})])


def unusable():
    return Assessment(
        [Finding(f"{n}.csv", "unusable", "No samples.") for n in range(3)], made_up(0).summaries
    )


def two_baselines():
    result = made_up()
    new = replace(result.summary, modes=(), settings={"baseline_reason": "bearing replaced"})
    later = [
        replace(f, start=f.start.replace(month=4), baseline=1, frequencies=())
        for f in made_up(12, onset=None).findings
    ]
    return Assessment(result.findings + later, [result.summary, new])


def odd_names():
    names = (ODD, "S2", *(f"_{n}" for n in range(6)))
    return changed(
        summary={"channels": names, "units": (ODD,) * 8, "rejected": {ODD: ODD}, "settings": {ODD: ODD}},
        record=ODD + "\udce9",
        note=ODD,
        sensor=ODD,
        sensor_scores=lambda f: dict(zip(names, f.sensor_scores.values(), strict=False)),
    )


CASES = {
    "healthy": (lambda: changed(made_up(48, onset=None, trouble=False)), "No change detected"),
    "unusable": (unusable, "No verdict"),
    "empty": (lambda: changed(made_up(0)), "No verdict"),
    "one record": (lambda: changed(made_up(1, onset=0)), "Possible change, not confirmed"),
    "undated": (lambda: changed(start=None, summary={"span": None, "positions": {}}), "Change detected"),
    "paper": (
        lambda: changed(
            summary={"method": "paper", "modes": ()},
            score=lambda f: f.ghi,
            threshold=8.0,
            frequencies=(),
            sensor_scores={},
        ),
        "Change detected",
    ),
    "200 sensors": (lambda: changed(made_up(sensors=200)), "Change detected"),
    "year": (lambda: changed(made_up(8760, sensors=14, onset=7000)), "Change detected"),
    "two baselines": (two_baselines, "No change detected"),
    "odd names": (odd_names, "Change detected"),
}


@pytest.mark.parametrize("case", CASES)
def test_report_opens_with_the_finding_and_stands_alone(case, tmp_path):
    make, title = CASES[case]
    page = make().report(tmp_path / "report.html").read_text(encoding="utf-8")
    assert re.search("<h1>(.*)</h1>", page)[1] == title
    assert page.count("<img") == (0 if title == "No verdict" else 5)
    assert not re.search(r'<script|<link|href=|url\(|src="(?!data:)', page)
    assert not re.search(r"\b(nan|None|NaT)\b", re.sub(r'"data:[^"]*"', "", page))
    assert len(page) < 1_000_000
    assert ("bearing replaced" in page) == (case == "two baselines")
    assert (escape(ODD) in page) == (case == "odd names")


@pytest.mark.parametrize("case", ["unusable", "empty"])
def test_plot_says_when_there_is_nothing_to_draw(case):
    figure = CASES[case][0]().plot()
    figure.canvas.draw()
    plt.close(figure)
    assert all(ax.texts[0].get_text().startswith("no ") for ax in figure.axes)


def chart(result, plot=plots.control_chart):
    return plot(result, ax=Figure().add_subplot())


@pytest.mark.parametrize(
    ("score", "scale"),
    [(lambda f: 1 + f.z / 100, "linear"), (lambda f: 10**f.z, "log"), (lambda f: f.z**5, "symlog")],
)
def test_every_score_is_on_the_chart(score, scale):
    result = changed(score=lambda f: f.score and score(f))
    ax = chart(result)
    low, high = ax.get_ylim()
    assert ax.get_yscale() == scale
    assert result.table["score"].dropna().between(low, high).all()


def test_times_are_local_and_survive_an_undated_unreadable_file():
    result = changed(start=lambda f: f.start.replace(tzinfo=UTC).astimezone(ZoneInfo("Asia/Tokyo")))
    ax = chart(Assessment([Finding("junk", "unusable"), *result.findings], result.summaries))
    assert ax.lines[0].get_xdata()[0] == date2num(datetime(2024, 3, 1, 9))
    assert ax.get_xlabel() == "time (Asia/Tokyo)"


def test_cdi_restarts_with_a_new_baseline():
    result = two_baselines()
    old, _, new, *_ = chart(result, plots.cdi).lines
    assert np.allclose(
        [*old.get_ydata(), *new.get_ydata()], result.table.query("status != 'unusable'")["cdi"]
    )
