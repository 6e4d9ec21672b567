"""``.lives/<bearing>``: the replacements at which the cache has cut a record, and what it calls the old lives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path
from urllib.parse import unquote

import msgspec

from rulcore.cache.layout import folder_of, monitor_caches
from rulcore.cache.manifest import Manifest
from rulcore.core.files import replacing
from rulcore.core.hdf5 import DamagedFileError
from rulcore.core.lives import Replacement

_FOLDER = ".lives"


@dataclass(frozen=True)
class Ledger:
    """Of the record whose current life is `dataset`/`name`. An entry with no name is spent, and cuts nothing."""

    cache: Path
    dataset: str
    name: str

    @classmethod
    def of(cls, folder: Path) -> "Ledger":
        """That of the record of which the bearing in `folder` is any life."""
        own = cls(folder.parent.parent, unquote(folder.parent.name), unquote(folder.name))
        ledgers = (replace(own, name=unquote(path.name)) for path in own.path.parent.glob("[!.]*"))
        return next((ledger for ledger in ledgers if any(one.name == own.name for one in ledger.read())), own)

    @property
    def path(self) -> Path:
        return folder_of(self.cache, self.dataset) / _FOLDER / folder_of(Path(), self.name)

    def with_monitors(self) -> list["Ledger"]:
        return [self, *(replace(self, cache=state) for state in monitor_caches(self.cache))]

    def read(self) -> list[Replacement]:
        try:
            return msgspec.json.decode(self.path.read_bytes(), type=list[Replacement])
        except (FileNotFoundError, NotADirectoryError):
            return []
        except msgspec.DecodeError as error:
            raise DamagedFileError(
                f"{self.path} is damaged. Restore it, or delete it and mark the replacements again."
            ) from error

    def with_described(self, described: Sequence[Replacement]) -> list[Replacement]:
        """The marked replacements and those of ``rulcore.toml``, each with the name of the life that it ends."""
        known = {one.moment: replace(one, is_pending=False) for one in self.read()}
        found = {moment: one for moment, one in known.items() if one.is_marked}
        for one in described:
            earlier = known.get(one.moment)
            is_named = earlier and (earlier.name or not one.is_marked)
            name = earlier.name if earlier and is_named else self._free_name(one, [*known.values(), *found.values()])
            one = replace(one, name=name, is_pending=False, time=earlier.time if earlier else one.time)
            if not earlier and (held := Manifest.read_either(folder_of(self.cache, self.dataset, self.name))):
                one = one.dated(held.snapshot, held.time)
            found[one.moment] = one
        return [one for one in found.values() if one.name]

    def _free_name(self, replacement: Replacement, others: Sequence[Replacement]) -> str:
        usual, taken = replacement.name_for(self.name), {one.name for one in others}

        def is_free(name: str) -> bool:
            held = Manifest.read_either(folder_of(self.cache, self.dataset, name))
            # One that is in no ledger and was not set aside is left from an interruption.
            return name not in taken and (held is None or (held.facts.replaced and not held.renamed_from))

        return next(filter(is_free, chain([usual], (f"{usual}.{number}" for number in count(2)))))

    def is_settled(self, replacements: Sequence[Replacement]) -> bool:
        return [one for one in self.read() if one.name] == list(replacements)

    def write(self, replacements: Sequence[Replacement]) -> None:
        if entries := [*(one for one in self.read() if not one.name), *replacements]:
            with replacing(self.path) as path:
                path.write_bytes(msgspec.json.encode(entries))
        else:
            self.path.unlink(missing_ok=True)

    def close(self) -> None:
        """Set the old lives aside, so that they know their files by their samples and no longer by number or time."""
        entries = [one for one in self.read() if one.name]
        for folder in (folder_of(self.cache, self.dataset, one.name) for one in entries):
            if manifest := Manifest.read_either(folder):
                replace(manifest, renamed_from=f"{self.dataset}/{self.name}").write(folder)
        self.write([replace(one, name="") for one in entries if not one.is_marked])
