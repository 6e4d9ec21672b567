from .discovery import discover as discover
from .feature_table import TableRun as TableRun
from .feature_table import read_feature_table as read_feature_table
from .recording import MAX_CHANNELS as MAX_CHANNELS
from .recording import MAX_SAMPLES as MAX_SAMPLES
from .recording import NoRecordingsError as NoRecordingsError
from .recording import Recording as Recording
from .recording import Snapshot as Snapshot
