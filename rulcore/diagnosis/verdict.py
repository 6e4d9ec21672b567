"""A verdict with its evidence, in words, as a table and as JSON."""

from dataclasses import dataclass
from typing import Any

from rulcore.core.fault_frequencies import FaultFrequencies
from rulcore.diagnosis.families import FEWEST_HARMONICS, Family


@dataclass(frozen=True)
class Evidence:
    """A fault's family in one envelope spectrum: that of `band` (in Hz; None for the full band) of one channel.

    The spectrum is the average over `snapshots`. `margin` is the strength that a verdict needs in it.
    """

    family: Family
    channel: str
    band: tuple[float, float] | None
    snapshots: tuple[int, ...]
    margin: float

    @property
    def is_conclusive(self) -> bool:
        return self.family.is_complete and self.family.strength >= self.margin

    @property
    def place(self) -> str:
        return f"{self.channel}, " + ("{:.0f} to {:.0f} Hz".format(*self.band) if self.band else "full band")


@dataclass(frozen=True, repr=False)
class Diagnosis:
    """What the envelope spectra of `snapshots` say. There are no such snapshots if none carried a signal.

    `evidence` holds the best family of each fault that has one, the most convincing first. `unresolved` names the
    faults that the snapshots are too short, or sampled too slowly, to rule out. `lasting` names those that were
    conclusive in each of several averaging windows.
    """

    snapshots: tuple[int, ...]
    frequencies: FaultFrequencies
    evidence: tuple[Evidence, ...]
    unresolved: tuple[str, ...]
    lasting: tuple[str, ...]

    def __repr__(self) -> str:
        return f"<Diagnosis: {self.summary}>"

    @property
    def faults(self) -> list[str]:
        """The verdict, then any other lasting fault. Severe damage throws up stray families that come and go."""
        conclusive = [evidence.family.fault for evidence in self.evidence if evidence.is_conclusive]
        return conclusive[:1] + [fault for fault in conclusive[1:] if fault in self.lasting]

    @property
    def fault(self) -> str | None:
        """The verdict: "outer_race", "inner_race", "ball", "cage" or None."""
        return next(iter(self.faults), None)

    @property
    def summary(self) -> str:
        """The verdict and its grounds, in a few sentences."""
        if not self.snapshots:
            return "No verdict: there is no signal, so the rig had stopped or the sensors were off."
        if self.fault is None:
            text = f"No fault found: no fault has {FEWEST_HARMONICS} harmonics far enough above the noise floor."
        else:
            best = self.evidence[0]
            family, expected = best.family, self.frequencies.impact_rates[self.fault]
            text = (
                f"{fault_label(self.fault).capitalize()} fault: {len(family.harmonics)} harmonics of "
                f"{family.frequency:.1f} Hz (expected {expected:.1f} Hz) stand {family.strength:.1f} times above the "
                f"noise floor, where {best.margin:.1f} is needed ({best.place})."
            )
        if others := self.faults[1:]:
            text += f" Also present: {', '.join(map(fault_label, others))}."
        if unsure := [fault_label(fault) for fault in self.unresolved if fault not in self.faults]:
            text += f" These snapshots are too short or too slowly sampled to rule out: {', '.join(unsure)}."
        return text

    def table(self) -> tuple[list[str], list[list[Any]]]:
        """A header, and a row of evidence for each fault."""
        by_fault = {evidence.family.fault: evidence for evidence in self.evidence}
        rows: list[list[Any]] = []
        for fault, expected in self.frequencies.impact_rates.items():
            found: list[Any] = [None] * 5
            if evidence := by_fault.get(fault):
                family = evidence.family
                orders = ",".join(str(harmonic.order) for harmonic in family.harmonics)
                found = [family.frequency, orders, family.strength, evidence.margin, evidence.place]
            rows.append([fault_label(fault), expected, *found])
        return ["fault", "expected Hz", "found Hz", "harmonics", "strength", "needed", "spectrum"], rows

    def as_dict(self) -> dict[str, Any]:
        """What ``rulcore diagnose --json`` prints."""
        return {
            "fault": self.fault,
            "faults": self.faults,
            "summary": self.summary,
            "snapshots": self.snapshots,
            "frequencies": vars(self.frequencies),
            "unresolved": self.unresolved,
            "evidence": [
                {
                    "fault": evidence.family.fault,
                    "conclusive": evidence.is_conclusive,
                    "expected_frequency": self.frequencies.impact_rates[evidence.family.fault],
                    "frequency": evidence.family.frequency,
                    "strength": evidence.family.strength,
                    "margin": evidence.margin,
                    "channel": evidence.channel,
                    "band": evidence.band,
                    "snapshots": evidence.snapshots,
                    "harmonics": [vars(harmonic) for harmonic in evidence.family.harmonics],
                }
                for evidence in self.evidence
            ],
        }


def fault_label(fault: str) -> str:
    return fault.replace("_", " ")


def span_of(snapshots: tuple[int, ...]) -> str:
    if len(snapshots) > 1:
        return f"snapshots {snapshots[0]} to {snapshots[-1]}"
    return f"snapshot {snapshots[0]}" if snapshots else "no snapshot with a signal"
