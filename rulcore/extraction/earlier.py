"""How a path was extracted before, so that a rerun changes only what it names."""

from dataclasses import replace
from pathlib import Path

from rulcore.cache.manifest import Manifest, read_manifests
from rulcore.extraction.choices import Choices
from rulcore.recordings.recording import Options, Recording


class Earlier:
    """The extractions in a cache that a run on `data` carries on. Naming another `dataset` starts afresh."""

    def __init__(self, cache: Path, data: Path, dataset: str | None = None) -> None:
        self.runs = read_manifests(cache)
        self._by_place: dict[Path, Manifest] = {}
        self._of_data: Manifest | None = None
        for manifest in sorted(
            self.runs, key=lambda run: (not run.renamed_from, not run.facts.replaced, "dataset" not in run.request)
        ):
            if manifest.request and dataset in (None, manifest.facts.dataset):
                path, source = Path(manifest.request["data"]).resolve(), Path(manifest.source)
                self._by_place[path if path == source / manifest.file[0] else source] = manifest
                if path == data.resolve():
                    self._of_data = manifest

    def manifest(self, place: Path) -> Manifest | None:
        """That of the bearing whose folder or long recording is `place`.

        Of several, a renamed one comes last, one under its own data set first, and else the latest.
        """
        return self._by_place.get(place.resolve()) if self._by_place else None

    def run_of(self, recording: Recording) -> Manifest | None:
        """That of the same bearing, unless it has been renamed. A folder may hold several."""
        source, name = str(recording.folder.resolve()), recording.facts.name
        runs = [run for run in self.runs if run.request and run.source == source and not run.renamed_from]
        named = [run for run in runs if run.facts.name == name]
        alike = (run for run in runs if run.reading["reader"] == repr(recording.reader))
        found = named or [run for run in alike if not recording.files.isdisjoint(run.file)]
        return max(reversed(found), key=lambda run: "dataset" not in run.request, default=None)

    def options(self, place: Path) -> Options:
        """A bearing that is new since the last run goes by its neighbours."""
        if own := self.manifest(place):
            return self.options_of(own)
        return replace(self.options_of(self._of_data), fallback={}) if self._of_data else Options()

    @staticmethod
    def options_of(manifest: Manifest) -> Options:
        given = {name: value for name, value in manifest.request.items() if name != "data"}
        fallback = {"interval": manifest.facts.interval, "sample_rate": manifest.facts.sample_rate}
        return Options(given, manifest.described, fallback)

    @property
    def choices(self) -> Choices:
        """The groups for a bearing that is new since the last run."""
        return self._of_data.choices if self._of_data else {}
