"""Following running bearings, from arrays or from a growing folder, and the status of a fleet."""
