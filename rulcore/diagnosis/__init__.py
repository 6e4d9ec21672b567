"""Naming a bearing's fault from how its vibration is modulated."""

from rulcore.core.fault_frequencies import FaultFrequencies, fault_frequencies
from rulcore.diagnosis.bearings import diagnose
from rulcore.diagnosis.history import faults_by_snapshot
from rulcore.diagnosis.verdict import Diagnosis, Evidence

__all__ = ["Diagnosis", "Evidence", "FaultFrequencies", "diagnose", "fault_frequencies", "faults_by_snapshot"]
