"""The parts of the report: the fleet table, and a section for each bearing."""

from collections.abc import Sequence

from rulcore.core.bearing import Bearing
from rulcore.diagnosis.verdict import fault_label
from rulcore.evaluation import rmse
from rulcore.prognosis.estimator import Prediction
from rulcore.reporting import life_panels as life
from rulcore.reporting.canvas import add_shared_legend, new_figure
from rulcore.reporting.findings import Findings, Missing
from rulcore.reporting.markup import Markup, picture, table, tag
from rulcore.reporting.snapshot_panels import draw_envelope, draw_modes

WIDTH = 11.0
"""Of a figure across the page, in inches."""
TRENDS = 4
NOTHING = "\N{EN DASH}"
STATES = {
    "alarm": "Running, alarm",
    "silent": "Running, no signal",
    "unknown": "Running",
    "sound": "Running, no alarm",
    "failed": "Failed",
}
"""From the most urgent on."""


def state(findings: Findings) -> str:
    if findings.bearing.facts.failed:
        return "failed"
    if isinstance(findings.health, Missing):
        return "unknown"
    if findings.health.onset is not None:
        return "alarm"
    return "sound" if len(findings.bearing) - 1 in findings.bearing.live_rows else "silent"


def fleet_table(fleet: Sequence[Findings]) -> Markup:
    header = ["Bearing", "State", "Fault", "Snapshots", "Age (min)", "Onset (snapshot)", "Health index"]
    header += ["Predicted left (min)", "90% interval (min)", "RMSE", "Model"]
    return table(header, [_fleet_row(findings, index) for index, findings in enumerate(fleet)], numeric=range(3, 10))


def bearing_section(findings: Findings, index: int) -> Markup:
    bearing = findings.bearing
    return tag(
        "section",
        tag("h2", bearing.facts.full_name, " ", _badge(findings)),
        tag("p", _rig(bearing), class_="quiet"),
        *(tag("p", f"Note: {note}.", class_="note") for note in bearing.signal_notes()),
        _part("Feature trends", *_trends(findings)),
        tag("div", _part("Health index", *_health(findings)), _part("Remaining life", *_life(findings)), class_="pair"),
        _part("Envelope spectrum and diagnosis", *_diagnosis(findings)),
        _part("Modes", *_modes(findings)),
        id=_anchor(index),
    )


def _fleet_row(findings: Findings, index: int) -> list[str]:
    bearing, health, diagnosis, prediction = findings.bearing, findings.health, findings.diagnosis, findings.prediction
    fault = onset = level = minutes = interval = error = source = NOTHING
    if not isinstance(diagnosis, Missing) and diagnosis.snapshots:
        fault = ", ".join(map(fault_label, diagnosis.faults)) or "none found"
    if not isinstance(health, Missing):
        onset, level = "none" if health.onset is None else f"{health.onset:,}", f"{health.index[-1]:.2f}"
    if not isinstance(prediction, Missing):
        source = findings.model_name or "held out"
        if prediction.minutes_left is not None:
            minutes = _minutes(prediction.minutes_left[-1])
        if bounds := _interval(prediction):
            interval = bounds if prediction.calibrated else f"{bounds}*"
        if bearing.facts.failed:
            error = f"{rmse(bearing.fraction, prediction.fraction):.3f}"
    if findings.trained_on:
        source = tag("span", source, tag("small", "in the given model's training"))
    name = tag("a", bearing.facts.full_name, href=f"#{_anchor(index)}")
    age = _minutes(bearing.age_minutes[-1])
    return [name, _badge(findings), fault, f"{len(bearing):,}", age, onset, level, minutes, interval, error, source]


def _rig(bearing: Bearing) -> str:
    facts = bearing.facts
    details = [
        f"{len(bearing):,} snapshots, one every {facts.interval:g} s",
        facts.sample_rate and f"sampled at {facts.sample_rate:,g} Hz",
        facts.condition and f"condition {facts.condition}",
        facts.speed_rpm and f"{facts.speed_rpm:,g} rpm",
        facts.load_newtons and f"{facts.load_newtons:,g} N",
        f"channels {', '.join(facts.channels)}",
    ]
    return " \N{MIDDLE DOT} ".join(str(detail) for detail in details if detail)


def _trends(findings: Findings) -> list[Markup]:
    bearing = findings.bearing
    features = life.trend_features(bearing, TRENDS)
    if not features:
        return _left_out(Missing("No feature belongs to a channel."))
    onset = None if isinstance(findings.health, Missing) else findings.health.onset
    figure, panels = new_figure(WIDTH, 2.3, columns=len(features))
    for axes, feature in zip(panels, features, strict=True):
        life.draw_trend(axes, bearing, feature, onset)
    add_shared_legend(figure, panels[0], "outside upper left")
    return [picture(figure, f"Trends against age of: {', '.join(features)}")]


def _health(findings: Findings) -> list[Markup]:
    bearing, health = findings.bearing, findings.health
    if isinstance(health, Missing):
        return _left_out(health)
    figure, (axes,) = new_figure(WIDTH / 2, 2.6)
    life.draw_health(axes, bearing, health)
    text = "The alarm has not fired."
    if health.onset is not None:
        age = life.ages_at(bearing, health.onset).item()
        text = f"The alarm fired at snapshot {health.onset}, at an age of {_minutes(age)} min"
        text += f", {_minutes(bearing.minutes_left[0] - age)} min before failure." if bearing.facts.failed else "."
    return [picture(figure, "The health index against age"), tag("p", text)]


def _life(findings: Findings) -> list[Markup]:
    bearing, prediction = findings.bearing, findings.prediction
    seen = "The given model was trained on this bearing, so it is not used here. " if findings.trained_on else ""
    if isinstance(prediction, Missing):
        return _left_out(Missing(seen + prediction.reason))
    figure, (axes,) = new_figure(WIDTH / 2, 2.6)
    (life.draw_fraction if prediction.minutes_left is None else life.draw_minutes_left)(axes, bearing, prediction)
    source = f"the {findings.model_name} model" if findings.model_name else "a default model trained on the others"
    truth = "" if bearing.facts.failed else " The bearing has not failed, so the truth is not known."
    text = f"{seen}At the last snapshot, {source} gives {prediction.describe()}.{truth}"
    return [picture(figure, "Remaining life against age"), tag("p", text)]


def _diagnosis(findings: Findings) -> list[Markup]:
    view, diagnosis = findings.view, findings.diagnosis
    if isinstance(view, Missing):
        return _left_out(view)
    figure, (axes,) = new_figure(WIDTH, 2.7)
    draw_envelope(axes, findings.bearing, view, None if isinstance(diagnosis, Missing) else diagnosis)
    drawn = [picture(figure, "The envelope spectrum"), tag("p", f"Channel {view}.", class_="quiet")]
    if isinstance(diagnosis, Missing):
        return [*drawn, tag("p", f"No fault lines or verdict. {diagnosis.reason}", class_="missing")]
    header, rows = diagnosis.table()
    cells = [[f"{cell:.1f}" if isinstance(cell, float) else cell or NOTHING for cell in row] for row in rows]
    evidence = tag("details", tag("summary", "Evidence for each fault"), table(header, cells, numeric=(1, 2, 4, 5)))
    return [*drawn, tag("p", diagnosis.summary), evidence]


def _modes(findings: Findings) -> list[Markup]:
    modes = findings.modes
    if isinstance(modes, Missing):
        return _left_out(modes)
    figure, (axes,) = new_figure(WIDTH, 3.3)
    draw_modes(axes, findings.bearing, modes.signal, modes.modes, modes.selected)
    text = (
        f"CEEMDAN of the first {len(modes.signal):,} samples of snapshot {modes.snapshot}, channel {modes.channel}. "
        "Each trace is scaled to its own peak. Blue modes are those selected by correlation and kurtosis."
    )
    return [picture(figure, "A snapshot and its modes against time"), tag("p", text, class_="quiet")]


def _part(title: str, *content: Markup) -> Markup:
    return tag("div", tag("h3", title), *content, class_="part")


def _left_out(missing: Missing) -> list[Markup]:
    return [tag("p", f"Not shown. {missing.reason}", class_="missing")]


def _badge(findings: Findings) -> Markup:
    return tag("span", STATES[state(findings)], class_=f"badge {state(findings)}")


def _anchor(index: int) -> str:
    return f"bearing-{index + 1}"


def _interval(prediction: Prediction) -> str | None:
    if prediction.minutes_low is None or prediction.minutes_high is None:
        return None
    return f"{_minutes(prediction.minutes_low[-1])} to {_minutes(prediction.minutes_high[-1])}"


def _minutes(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.1f}"
