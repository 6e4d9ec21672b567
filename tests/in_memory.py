"""Features without a cache, row by row as the monitor makes them."""

from rulcore.extraction.arrays import as_recording
from rulcore.extraction.choices import FeatureChoice
from rulcore.extraction.growing import RowMaker, joined


def compute_bearing(snapshots, facts, *, features=None, samples=None):
    recording = as_recording(snapshots, facts)
    maker, bearing = RowMaker(facts, FeatureChoice(features, samples).choose({})[0]), None
    for one in recording.snapshots:
        bearing = joined(bearing, maker.add(recording.read(one), one.number, recording.operation([one])))
    return bearing
