"""A user's own table of features, with a row per snapshot."""

from rulcore.recordings.feature_table.runs import TableRun, read_feature_table

__all__ = ["TableRun", "read_feature_table"]
