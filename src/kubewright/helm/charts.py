"""From a chart's reference to its files on this machine, with the dependencies that it lacks."""

import asyncio
import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from fnmatch import translate
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from msgspec import Struct, structs

from kubewright.graph.errors import KubewrightError, Source
from kubewright.helm.download import EXACT_VERSION, Remote, archive_of
from kubewright.helm.inputs import ChartInputs, Repository
from kubewright.helm.program import helm
from kubewright.manifest.documents import read_yaml
from kubewright.manifest.limits import MIB
from kubewright.manifest.sources import is_url

MAX_CHART_BYTES = 100 * MIB
"""Helm's own limit on an unpacked chart."""
_DEEPEST_DEPENDENCY = 16
_GZIP, _TAR_BLOCK = b"\x1f\x8b\x08", 512

Warn = Callable[[str], None]


class Chart:
    """A folder or an archive. The user's folder is never written to."""

    def __init__(self, path: Path, fetched: "dict[str, Chart] | None" = None, replaced: tuple[str, ...] = ()) -> None:
        """`fetched` joins the folder's `charts/`, less the entries that are `replaced`."""
        self.path, self._fetched, self._replaced = path, fetched or {}, replaced

    @cached_property
    def files(self) -> dict[str, bytes]:
        """By relative path. An archive is one file, whose path is empty."""
        if not self.path.is_dir():
            return {"": self.path.read_bytes()}
        files = {name: data for name, data in _read_folder(self.path) if not name.startswith(self._replaced)}
        for entry, chart in self._fetched.items():
            files |= {f"charts/{entry}/{name}".rstrip("/"): data for name, data in chart.files.items()}
        return files

    @cached_property
    def digest(self) -> str:
        return sha256(msgspec.msgpack.encode(self.files, order="sorted")).hexdigest()

    def mentions(self, word: str) -> bool:
        return any(word.encode() in data for data in self._unpacked)

    @cached_property
    def _unpacked(self) -> list[bytes]:
        return [part for data in self.files.values() for part in _with_archives_opened(data)]

    @contextmanager
    def assembled(self) -> Iterator[Path]:
        """Yield a path where Helm finds the chart with all its dependencies."""
        if not self._fetched:
            yield self.path
            return
        with TemporaryDirectory() as folder:
            write_files(Path(folder), self.files)
            yield Path(folder)


def write_files(folder: Path, files: dict[str, bytes]) -> None:
    for parent in {name.rpartition("/")[0] for name in files}:
        (folder / parent).mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        (folder / name).write_bytes(data)


class _Dependency(Struct):
    name: str
    version: str | float = ""
    repository: str | None = None


class _Dependencies(Struct):
    dependencies: list[_Dependency] | None = None


async def locate(inputs: ChartInputs, directory: Path, warn: Warn) -> Chart:
    try:
        chart = await _locate(inputs, directory.absolute(), warn)
        await asyncio.to_thread(lambda: chart.digest)  # This reads its files, while the run's requests go out.
    except OSError as error:
        raise KubewrightError(f"cannot be used: {error.strerror}", source=Source(str(error.filename))) from None
    return chart


async def _locate(inputs: ChartInputs, directory: Path, warn: Warn) -> Chart:
    given = inputs.repository_opts
    files = {
        name: str(directory / path) for name in ("ca_file", "cert_file", "key_file") if (path := getattr(given, name))
    }
    keyring = directory / Path(inputs.keyring or "~/.gnupg/pubring.gpg").expanduser() if inputs.verify else None
    version = inputs.version or (">0.0.0-0" if inputs.devel else "")
    remote = Remote(inputs.chart, version, structs.replace(given, **files), inputs.plain_http, keyring)
    path = directory / inputs.chart.replace("\\", "/")
    looks_local = inputs.chart.startswith((".", "/")) or "/" not in inputs.chart or inputs.chart.endswith(".tgz")
    if remote.is_oci or is_url(inputs.chart) or (given.repo and not inputs.chart.startswith((".", "/"))):
        return Chart(await archive_of(remote, warn))
    if os.path.exists(path):
        if keyring:
            await helm("verify", [path], {"keyring": keyring})
        return await _with_dependencies(path, remote, inputs.dependency_update, warn)
    if looks_local:
        raise KubewrightError(
            f"no such folder or archive in {directory}",
            remedy="For a chart in a repository, write repo/name or oci://..., or give repositoryOpts.repo.",
            source=Source(inputs.chart),
        )
    return Chart(await archive_of(remote, warn))


async def _with_dependencies(path: Path, parent: Remote, update: bool, warn: Warn, depth: int = 0) -> Chart:
    """Fetch the dependencies that `charts/` lacks, at the versions of Chart.lock. With `update`, fetch them all."""
    if not path.is_dir():
        return Chart(path)
    if not (path / "Chart.yaml").exists():
        raise KubewrightError("is not a chart: it has no Chart.yaml", source=Source(str(path)))
    if depth == _DEEPEST_DEPENDENCY:
        raise KubewrightError("its file:// dependencies go round in a circle", source=Source(str(path)))
    present = os.listdir(path / "charts") if (path / "charts").is_dir() else []
    locked = {} if update else {pin.name: str(pin.version) for pin in _listed(path, "Chart.lock", "requirements.lock")}

    def copies(name: str) -> list[str]:
        return [entry for entry in present if re.fullmatch(rf"{re.escape(name)}(-v?\d.*\.tgz)?", entry)]

    async def fetch(wanted: _Dependency) -> Chart:
        source = wanted.repository or ""
        if source.startswith("file://"):
            return await _with_dependencies(path / source.removeprefix("file://"), parent, update, warn, depth + 1)
        version = str(wanted.version)
        version = version if EXACT_VERSION.fullmatch(version) else locked.get(wanted.name, version)
        if alias := re.fullmatch(r"(?:@|alias:)(.*)", source):
            return Chart(await archive_of(Remote(f"{alias[1]}/{wanted.name}", version), warn))
        # Credentials go only to the repository that they were given for.
        repository = (
            parent.repository if parent.repository.repo.rstrip("/") == source.rstrip("/") else Repository(source)
        )
        return Chart(await archive_of(Remote(wanted.name, version, repository, parent.plain_http), warn))

    declared = _listed(path, "Chart.yaml", "requirements.yaml")
    lacking = [wanted for wanted in declared if wanted.repository and (update or not copies(wanted.name))]
    charts = await asyncio.gather(*map(fetch, lacking))
    fetched = {f"fetched-{index}{'' if chart.path.is_dir() else '.tgz'}": chart for index, chart in enumerate(charts)}
    replaced = [entry for wanted in lacking for entry in copies(wanted.name)]
    return Chart(path, fetched, tuple(f"charts/{entry}{'' if entry.endswith('.tgz') else '/'}" for entry in replaced))


def _listed(folder: Path, *names: str) -> list[_Dependency]:
    found: list[_Dependency] = []
    for path in filter(Path.exists, (folder / name for name in names)):
        try:
            found += msgspec.convert(read_yaml(path.read_bytes(), str(path)) or {}, _Dependencies).dependencies or []
        except msgspec.ValidationError as error:
            raise KubewrightError(str(error), source=Source(str(path))) from None
    return found


def _read_folder(root: Path) -> Iterator[tuple[str, bytes]]:
    ignored, total = _ignored_names(root), 0
    is_ignored_file = re.compile("|".join(map(translate, ignored))).match
    is_ignored_folder = re.compile("|".join(translate(rule.rstrip("/")) for rule in ignored)).match
    for folder, folders, names in os.walk(root, followlinks=True):
        folders[:] = [name for name in folders if not is_ignored_folder(name)]
        prefix = f"{Path(folder).relative_to(root).as_posix()}/".removeprefix("./")
        for name in names:
            if is_ignored_file(name) or not os.path.isfile(path := os.path.join(folder, name)):
                continue
            if (total := total + os.path.getsize(path)) > MAX_CHART_BYTES:
                raise KubewrightError(
                    f"the chart holds more than {MAX_CHART_BYTES // MIB} MiB, which is the limit",
                    remedy="List in .helmignore what is no part of it.",
                    source=Source(str(root)),
                )
            with open(path, "rb", buffering=0) as file:
                yield prefix + name, file.readall()


def _ignored_names(root: Path) -> list[str]:
    """The plain rules of .helmignore. Helm applies them all, so reading too much costs only time."""
    rules = (
        (root / ".helmignore").read_text("utf-8-sig", "replace").splitlines() if (root / ".helmignore").exists() else []
    )
    rules = [rule.strip() for rule in rules]
    plain = [rule for rule in rules if re.fullmatch(r"[\w.*?~-]+/?", rule)]
    return [".git/", *([] if any(rule.startswith("!") for rule in rules) else plain)]


def _with_archives_opened(data: bytes, depth: int = 0) -> Iterator[bytes]:
    """The text of a file or an archive, and of the subcharts that are packed in it."""
    if not data.startswith(_GZIP):
        yield data
    elif depth < _DEEPEST_DEPENDENCY:
        with suppress(zlib.error):
            tar = zlib.decompressobj(zlib.MAX_WBITS | 16).decompress(data, MAX_CHART_BYTES)
            yield tar
            for start in range(_TAR_BLOCK, len(tar), _TAR_BLOCK):
                if tar.startswith(_GZIP, start):
                    yield from _with_archives_opened(tar[start:], depth + 1)
