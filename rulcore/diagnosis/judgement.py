"""From one recording's modulation spectrum to a named fault, a suspected one, or none."""

from dataclasses import replace
from typing import Any

import numpy as np

from rulcore.core.errors import RulcoreError
from rulcore.core.fault_frequencies import FaultFrequencies
from rulcore.diagnosis.families import COMPARABLE, Family, find_family, is_shaft_order
from rulcore.diagnosis.lines import FEWEST_HARMONICS, Lines, Spectrum
from rulcore.diagnosis.shaft_speed import BENEFIT_OF_DOUBT, SPEED_ERROR, ShaftSpeed, check_speed
from rulcore.diagnosis.verdict import FIRM_DEPTH, Diagnosis, Evidence

FEWEST_IMPACTS = 8
MAINS_HZ = (50, 60, 100, 120, 300, 360)
"""The mains, a motor's hum at twice that, and a rectifier's ripple at six times."""


def stated_speed(speed_rpm: Any) -> ShaftSpeed:
    """A speed with its usual error, or a range as it is."""
    try:
        low, high = np.multiply(speed_rpm, 1 if np.ndim(speed_rpm) else [1 - SPEED_ERROR, 1 + SPEED_ERROR]) / 60
    except (TypeError, ValueError):
        low = high = np.nan
    if not 0 < low <= high <= 2 * low < np.inf:  # In a wider range, a harmonic could pass for the shaft's own line.
        raise RulcoreError(
            f"speed_rpm must be a positive number, or a range (low, high) that spans at most a factor of 2, got "
            f"{speed_rpm!r}."
        )
    return ShaftSpeed(float(low), float(high))


def judge(spectrum: Spectrum, stated: ShaftSpeed, orders: FaultFrequencies) -> Diagnosis:
    """`orders` are the fault frequencies at one turn a second."""
    lines = spectrum.lines()
    speed = check_speed(lines, spectrum.tones(), stated, orders)
    diagnosis = _judge_at(spectrum, lines, speed, orders)
    if speed.alternative:
        rival = _judge_at(spectrum, lines, ShaftSpeed(speed.alternative, speed.alternative, confirmed=True), orders)
        if rival.fault not in (None, diagnosis.fault):  # Then whatever the stated speed would name is an accident.
            doubted = (replace(one, missing=(*one.missing, "the true speed")) for one in rival.evidence)
            return replace(
                rival,
                speed=replace(stated, alternative=speed.alternative, alternative_is_clear=True),
                evidence=tuple(doubted),
            )
    return diagnosis if stated.is_range else replace(diagnosis, frequencies=at_speed(orders, stated.hertz))


def at_speed(orders: FaultFrequencies, hertz: float) -> FaultFrequencies:
    return FaultFrequencies(*(hertz * order for order in vars(orders).values()))


def _judge_at(spectrum: Spectrum, lines: Lines, speed: ShaftSpeed, orders: FaultFrequencies) -> Diagnosis:
    rates = at_speed(orders, speed.hertz)
    slowest, fastest = FEWEST_IMPACTS * lines.resolution, spectrum.frequencies[-1] / FEWEST_HARMONICS
    resolved = [fault for fault, rate in rates.impact_rates.items() if slowest <= rate <= fastest]
    families = [family for fault in resolved if (family := find_family(lines, fault, speed, orders))]
    on_shaft = is_shaft_order(np.array(list(rates.impact_rates.values())), speed, lines.resolution)
    evidence = []
    for family in families:
        place = spectrum.place_of(family.harmonics[0].frequency)
        missing = _missing(family, speed, rates, lines, [other for other in families if other is not family])
        evidence.append(Evidence(family, *place, spectrum.margin, missing))
    return Diagnosis(
        frequencies=rates,
        speed=speed,
        evidence=tuple(sorted(evidence, key=lambda one: (not one.is_conclusive, -one.family.total_depth))),
        unresolved=tuple(
            fault for fault, hidden in zip(rates.impact_rates, on_shaft, strict=True) if hidden or fault not in resolved
        ),
        spectrum=spectrum,
    )


def _missing(
    family: Family, speed: ShaftSpeed, rates: FaultFrequencies, lines: Lines, others: list[Family]
) -> tuple[str, ...]:
    """What a family lacks to name its fault."""
    lacks_speed = not (speed.confirmed or _needs_no_speed(family, speed, rates, lines))
    lacks = {
        f"{FEWEST_HARMONICS} harmonics above the noise": len(family.harmonics) < FEWEST_HARMONICS,
        f"a modulation depth of {FIRM_DEPTH:g}": family.depth < FIRM_DEPTH,
        "a depth near that of the other fault, whose echo it may be": any(
            family.total_depth < other.total_depth * (COMPARABLE if other.depth >= FIRM_DEPTH else 1)
            for other in others
        ),
        "sidebands that tell it from another fault of that rate": any(
            abs(other.frequency - family.frequency) < lines.resolution
            and (other.sidebands, family.fault != "outer_race") > (family.sidebands, False)
            for other in others
        ),
        "sidebands or shaft lines that confirm the speed": lacks_speed,
        "sidebands at the cage's rate": family.fault == "ball" and not family.sidebands,
        "a speed at which its rate is not one of the mains": any(
            abs(family.frequency / hertz - 1) < 0.002 for hertz in MAINS_HZ
        ),
    }
    return tuple(lack for lack, applies in lacks.items() if applies)


def _needs_no_speed(family: Family, speed: ShaftSpeed, rates: FaultFrequencies, lines: Lines) -> bool:
    """Whether a family is plain enough to be named although nothing confirms the speed."""
    if speed.is_range or speed.alternative_is_clear or family.harmonics[0].depth < COMPARABLE * lines.depths.max():
        return False
    if family.fault == "ball":  # Its sidebands tell the speed, where they are resolved.
        return family.sidebands > family.depth / 2 and rates.ftf >= FEWEST_IMPACTS * lines.resolution
    # Blades would pass a whole number of times in a turn, of this speed or of the one that the lines point to.
    turns = family.frequency / np.array([speed.hertz, speed.alternative or speed.hertz])
    off_order, off_other = np.abs(np.maximum(turns.round(), 3) / turns - 1)
    off_fault = abs(family.frequency / rates.impact_rates[family.fault] - 1)
    may_be_blades = off_order < min(SPEED_ERROR, BENEFIT_OF_DOUBT * off_fault) or off_other < 0.003
    return family.fault != "inner_race" and not may_be_blades  # Its sidebands would have confirmed the speed.
