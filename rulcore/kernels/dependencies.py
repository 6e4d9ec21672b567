"""Which of rulcore's files a kernel is compiled from, so that an edit to any of them renews its machine code."""

import re
import zlib
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parent.parent
_FOLDERS = (_PACKAGE, _PACKAGE.parent)  # In a checkout, models/ and cli/ lie beside the package.
# Parsing every file with `ast` would slow each start. To match too much here costs only a needless compilation.
_IMPORT = re.compile(r"(?:from +([\w.]+) +)?import +(\([^)]*\)|[^;\n]*)")


@cache
def imports_checksum(source: Path) -> int:
    """Changes when a file of rulcore that `source` imports does, directly or through others."""
    found, waiting = {source}, [source]
    while waiting:
        new = _imported_files(waiting.pop()) - found
        found |= new
        waiting += new
    return sum(zlib.crc32(file.read_bytes()) for file in found - {source}) % 2**32


@cache
def _imported_files(source: Path) -> frozenset[Path]:
    code = re.sub(r"#.*|\\\n", "", source.read_text("utf-8"))
    modules = set()
    for origin, names in _IMPORT.findall(code):
        prefix = f"{origin}." if origin.strip(".") else origin
        modules |= {origin, *(prefix + name for name in re.findall(r"[\w.]+", names))}  # A name may be a module too.
    return frozenset(file for module in modules for file in _possible_files(module, source) if file.is_file())


def _possible_files(module: str, importer: Path) -> list[Path]:
    parts = module.lstrip(".").split(".")
    if dots := len(module) - len(module.lstrip(".")):
        paths = [folder.joinpath(*parts) for folder in importer.parents[dots - 1 : dots]]
    else:
        paths = [folder.joinpath(*parts[1:]) for folder in _FOLDERS] if parts[0] == "rulcore" else []
    return [file for path in paths for file in (Path(f"{path}.py"), path / "__init__.py")]
