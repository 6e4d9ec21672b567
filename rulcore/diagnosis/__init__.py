"""Naming a bearing's fault from its envelope spectra."""

from rulcore.core.fault_frequencies import FaultFrequencies, fault_frequencies
from rulcore.diagnosis.envelope_analysis import diagnose
from rulcore.diagnosis.verdict import Diagnosis, Evidence

__all__ = ["Diagnosis", "Evidence", "FaultFrequencies", "diagnose", "fault_frequencies"]
