"""The HDF5 cache: a folder per bearing, holding a manifest and a file per feature group."""

from rulcore.cache.catalogue import Cache
from rulcore.cache.export import export_table
from rulcore.cache.joining import join_table
from rulcore.cache.tables import import_table

__all__ = ["Cache", "export_table", "import_table", "join_table"]
