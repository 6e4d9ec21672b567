"""The public name of the test for copies of a run."""

from rulcore.core.copies import same_run

__all__ = ["same_run"]
