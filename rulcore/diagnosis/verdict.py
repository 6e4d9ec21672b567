"""A verdict with its evidence, in words, as a table and as JSON."""

from dataclasses import dataclass, field
from typing import Any

from rulcore.core.fault_frequencies import FaultFrequencies, fault_label
from rulcore.diagnosis.families import Family
from rulcore.diagnosis.lines import Spectrum
from rulcore.diagnosis.shaft_speed import ShaftSpeed

FIRM_DEPTH = 0.25
"""Healthy bearings show fault lines too, but their impacts hold less than this share of any band's power."""
SUSPECT_DEPTH = 0.15


@dataclass(frozen=True)
class Evidence:
    """A fault's family, which is deepest in `band` (in Hz; None for the whole range) of one channel.

    A peak counted as a harmonic from `margin` times the noise floor. `missing` says what it lacks to name the fault,
    and `heard_from` names the bearing of the same machine that it comes from.
    """

    family: Family
    channel: str
    band: tuple[float, float] | None
    margin: float
    missing: tuple[str, ...] = ()
    heard_from: str | None = None

    @property
    def is_conclusive(self) -> bool:
        return not (self.missing or self.heard_from)

    @property
    def is_notable(self) -> bool:
        """Whether it is more than healthy bearings show."""
        return self.family.depth >= SUSPECT_DEPTH and len(self.family.harmonics) > 1

    @property
    def place(self) -> str:
        return f"{self.channel}, " + ("{:.0f} to {:.0f} Hz".format(*self.band) if self.band else "full band")


@dataclass(frozen=True, repr=False, kw_only=True)
class Diagnosis:
    """The verdict on one recording, or on some `snapshots` of a bearing, of which `snapshot` gave the evidence.

    `frequencies` are the fault frequencies at the stated speed, or at the found one for a range or a wrong speed.
    `evidence` holds the best family of each fault that has one, the most convincing first. `unresolved` names the
    faults that cannot be ruled out: their rates are too low, too high or too near a shaft order. `spectrum` is None
    if nothing carried a signal.
    """

    frequencies: FaultFrequencies
    speed: ShaftSpeed
    evidence: tuple[Evidence, ...] = ()
    unresolved: tuple[str, ...] = ()
    snapshots: tuple[int, ...] = ()
    snapshot: int | None = None
    notes: tuple[str, ...] = ()
    spectrum: Spectrum | None = field(default=None, compare=False)

    def __repr__(self) -> str:
        return f"<Diagnosis: {self.summary}>"

    @property
    def faults(self) -> list[str]:
        """Every fault with firm evidence, the deepest first."""
        return [evidence.family.fault for evidence in self.evidence if evidence.is_conclusive]

    @property
    def fault(self) -> str | None:
        """The verdict: "outer_race", "inner_race", "ball", "cage" or None."""
        return next(iter(self.faults), None)

    @property
    def finding(self) -> Evidence | None:
        """The evidence of the named fault, or else of the suspected one."""
        return next((one for one in self.evidence if one.is_notable and not one.heard_from), None)

    @property
    def suspected(self) -> str | None:
        """Where no fault is named, the one whose evidence comes closest, if any is notable."""
        return self.finding.family.fault if self.finding and not self.fault else None

    @property
    def severity(self) -> float | None:
        """The depth of modulation by the named or suspected fault, from 0 to 1."""
        return self.finding.family.depth if self.finding else None

    @property
    def heard_from(self) -> str | None:
        """The bearing of the same machine whose fault this one hears."""
        return next((one.heard_from for one in self.evidence if one.heard_from), None)

    @property
    def speed_rpm(self) -> float | None:
        """The speed that the recording shows, if it shows one."""
        hertz = self.speed.hertz if self.speed.confirmed else self.speed.alternative_is_clear and self.speed.alternative
        return 60 * hertz if hertz else None

    @property
    def summary(self) -> str:
        """The verdict and its grounds, in a few sentences."""
        if self.spectrum is None:
            return "No verdict: there is no signal, so the rig had stopped or the sensors were off."
        sentences = [self._grounds(self.finding) if self.finding else "No fault found."]
        if (
            not (self.finding or self.heard_from)
            and (lines := self.spectrum.lines()).depths.max(initial=0) >= FIRM_DEPTH
        ):
            hertz = lines.frequencies[lines.depths.argmax()]
            sentences.append(
                f"Something else modulates the vibration to a depth of {lines.depths.max():.2f} at {hertz:.1f} Hz, "
                f"{hertz / self.speed.hertz:.2f} times a turn."
            )
        if others := self.faults[1:]:
            sentences.append(f"Also present: {', '.join(map(fault_label, others))}.")
        sentences += [
            f"Its {fault_label(one.family.fault)} lines come from {one.heard_from}, where they are stronger."
            for one in self.evidence
            if one.heard_from
        ]
        if self.speed.confirmed:
            sentences.append(f"The shaft turned at {self.speed_rpm:.0f} rpm.")
        elif self.speed.alternative_is_clear:
            sentences.append(f"The speed is not confirmed: the lines are spaced as at {self.speed_rpm:.0f} rpm.")
        if unsure := ", ".join(fault_label(fault) for fault in self.unresolved if fault not in self.faults):
            sentences.append(f"Not ruled out, as its rate is out of reach or too near a shaft order: {unsure}.")
        return " ".join([*sentences, *self.notes])

    def _grounds(self, evidence: Evidence) -> str:
        family, label = evidence.family, fault_label(evidence.family.fault)
        grounds = (
            f"{len(family.harmonics)} harmonics of {family.frequency:.1f} Hz (expected "
            f"{self.frequencies.impact_rates[family.fault]:.1f} Hz) with a modulation depth of {family.depth:.2f} "
            f"({evidence.place})."
        )
        if evidence.is_conclusive:
            return f"{label.capitalize()} fault: {grounds}"
        return f"No fault named. Suspected: {label}, from {grounds} Missing: {'; '.join(evidence.missing)}."

    def table(self) -> tuple[list[str], list[list[Any]]]:
        """A header, and a row of evidence for each fault."""
        by_fault = {evidence.family.fault: evidence for evidence in self.evidence}
        rows: list[list[Any]] = []
        for fault, expected in self.frequencies.impact_rates.items():
            found: list[Any] = [None] * 5
            if evidence := by_fault.get(fault):
                family = evidence.family
                orders = ",".join(str(harmonic.order) for harmonic in family.harmonics)
                found = [family.frequency, orders, family.strength, 100 * family.depth, evidence.place]
            rows.append([fault_label(fault), expected, *found])
        return ["fault", "expected Hz", "found Hz", "harmonics", "strength", "depth %", "band"], rows

    def as_dict(self) -> dict[str, Any]:
        """What ``rulcore diagnose --json`` prints."""
        return {
            **{key: getattr(self, key) for key in ("fault", "faults", "suspected", "severity", "heard_from")},
            "summary": self.summary,
            "snapshots": self.snapshots,
            "speed_rpm": self.speed_rpm,
            "speed_confirmed": self.speed.confirmed,
            "frequencies": vars(self.frequencies),
            "unresolved": self.unresolved,
            "evidence": [
                {
                    **vars(one.family),
                    **{key: value for key, value in vars(one).items() if key != "family"},
                    "conclusive": one.is_conclusive,
                    "expected_frequency": self.frequencies.impact_rates[one.family.fault],
                    "depth": one.family.depth,
                    "strength": one.family.strength,
                    "harmonics": [vars(harmonic) for harmonic in one.family.harmonics],
                }
                for one in self.evidence
            ],
        }


def span_of(snapshots: tuple[int, ...]) -> str:
    if len(snapshots) > 1:
        return f"snapshots {snapshots[0]} to {snapshots[-1]}"
    return f"snapshot {snapshots[0]}" if snapshots else "no snapshot with a signal"
