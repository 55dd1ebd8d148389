"""Downloading a chart's archive into the cache, where it is kept by its digest."""

import asyncio
import os
import re
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote, unquote, urlsplit

from msgspec import Struct, structs

from kubewright.graph.errors import KubewrightError, did_you_mean
from kubewright.graph.values import dig
from kubewright.helm.inputs import Repository
from kubewright.helm.program import helm
from kubewright.manifest.documents import read_yaml
from kubewright.manifest.serializer import to_json
from kubewright.manifest.sources import describe_location, is_url, read_location, without_credentials
from kubewright.tools import programs

EXACT_VERSION = re.compile(r"v?\d+\.\d+\.\d+([-+][\w.+-]+)?")


class Remote(Struct, frozen=True):
    chart: str
    """A URL, `oci://...`, `repo/name`, or a name in `repository`."""
    version: str = ""
    repository: Repository = Repository()
    """Its files are absolute."""
    plain_http: bool = False
    keyring: Path | None = None
    """If given, the archive must be signed by a key in it."""

    @property
    def is_oci(self) -> bool:
        return self.chart.startswith("oci://")

    @property
    def is_pinned(self) -> bool:
        return bool(EXACT_VERSION.fullmatch(self.version) or (self.is_oci and re.search(r":[^/]+$", self.chart)))


async def archive_of(remote: Remote, warn: Callable[[str], None]) -> Path:
    """A pinned version is downloaded once. Any other is asked for anew, and the last copy serves if that fails."""
    if remote.repository.repo.startswith("oci://"):
        chart = f"{remote.repository.repo.rstrip('/')}/{remote.chart}"
        remote = structs.replace(remote, chart=chart, repository=structs.replace(remote.repository, repo=""))
    cache = programs.cache_dir() / "charts"
    cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    identity = [await _home_of(remote), remote.chart, remote.version, remote.keyring and remote.keyring.read_bytes()]
    pointer = cache / f"{sha256(to_json(identity)).hexdigest()}.ref"
    cached = _intact(pointer)
    if cached and remote.is_pinned:
        return cached
    with TemporaryDirectory(dir=cache) as name:
        try:
            pulled = await _pull(remote, Path(name))
        except KubewrightError as error:
            message = without_credentials(error.message)
            shown = describe_location(remote.chart)
            if not cached:
                raise KubewrightError(f"cannot get the chart {shown}: {message}") from None
            warn(f"using the copy of {shown} that was downloaded before: {message}")
            return cached
        archive = pulled.replace(cache / f"{sha256(pulled.read_bytes()).hexdigest()}.tgz")
        (draft := Path(name, "pointer")).write_text(archive.name)
        draft.replace(pointer)
    return archive


def _intact(pointer: Path) -> Path | None:
    with suppress(OSError, ValueError):
        archive = pointer.with_name(pointer.read_text())
        if sha256(archive.read_bytes()).hexdigest() == archive.stem:
            return archive
    return None


async def _home_of(remote: Remote) -> str:
    """The repository's address. The alias in `repo/name` means something else to each user, and can be changed."""
    if remote.repository.repo or remote.is_oci or is_url(remote.chart):
        return remote.repository.repo
    path = Path(os.fsdecode((await helm("env", ["HELM_REPOSITORY_CONFIG"])).strip()))
    settings = read_yaml(path.read_bytes(), str(path)) if path.exists() else None
    known = {entry["name"]: str(entry["url"]) for entry in dig(settings, "repositories") or ()}
    if (alias := remote.chart.partition("/")[0]) not in known:
        raise KubewrightError(
            f"the chart {remote.chart} is no folder or archive, and `helm repo list` has no repository {alias}",
            remedy=did_you_mean(alias, known) or "Check the path, or give the repository's URL as repositoryOpts.repo.",
        )
    return known[alias]


async def _pull(remote: Remote, folder: Path) -> Path:
    """Helm keeps a password in this private folder while it works: its other way is the command line."""
    repository, chart, variables = remote.repository, remote.chart, {}
    tls = {"ca-file": repository.ca_file, "cert-file": repository.cert_file, "key-file": repository.key_file}
    if is_url(chart) and not any(tls.values()):
        return await _download(remote, folder / "chart.tgz")
    if remote.is_oci and repository.password:
        login = b64encode(f"{repository.username}:{repository.password}".encode()).decode()
        host = urlsplit(chart).netloc
        hosts = [host, "https://index.docker.io/v1/"] if host.endswith("docker.io") else [host]
        (folder / "logins").write_bytes(to_json({"auths": {name: {"auth": login} for name in hosts}}))
        variables = {"HELM_REGISTRY_CONFIG": str(folder / "logins")}
    elif repository.repo:
        variables = {"HELM_REPOSITORY_CONFIG": str(folder / "repositories"), "HELM_REPOSITORY_CACHE": str(folder)}
        url = urlsplit(repository.repo)
        user, password = (
            repository.username or unquote(url.username or ""),
            repository.password or unquote(url.password or ""),
        )
        address = url._replace(netloc=url.netloc.rpartition("@")[2]).geturl()
        logging_in = {"username": user, "password-stdin": bool(user), **tls}
        await helm("repo add", ["repository", address], logging_in, stdin=password.encode(), variables=variables)
        chart = chart if is_url(chart) else f"repository/{chart}"
    flags = {"version": remote.version, "destination": folder, "plain-http": remote.plain_http, **tls}
    await helm(
        "pull", [chart], flags | {"verify": bool(remote.keyring), "keyring": remote.keyring}, variables=variables
    )
    return next(folder.glob("*.tgz"))


async def _download(remote: Remote, archive: Path) -> Path:
    url, repository = urlsplit(remote.chart), remote.repository
    if repository.password:
        login = ":".join(quote(part, safe="") for part in (repository.username, repository.password))
        url = url._replace(netloc=f"{login}@{url.netloc}")
    if remote.keyring:  # The signature covers the archive's name.
        archive = archive.with_name(Path(url.path).name)
    for suffix in ("", ".prov") if remote.keyring else ("",):
        data = await asyncio.to_thread(read_location, url._replace(path=url.path + suffix).geturl(), Path())
        Path(f"{archive}{suffix}").write_bytes(data)
    if remote.keyring:
        await helm("verify", [archive], {"keyring": remote.keyring})
    return archive
