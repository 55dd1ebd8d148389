"""The project file, `kubewright.yaml` or `Pulumi.yaml`, together with one stack's settings."""

from collections.abc import Callable
from pathlib import Path

from msgspec import Struct, structs

from kubewright.graph.errors import KubewrightError
from kubewright.graph.nodes import Invocation
from kubewright.graph.policy import Policy, parse_policy
from kubewright.graph.values import Json, dig
from kubewright.manifest.lines import Located
from kubewright.project.fields import check_keys, field, read_defaults, read_mapping_file, unknown_name_error
from kubewright.project.pulumi_sdk import ONLY_PULUMIS, PulumiSdk, find_pulumi_sdk
from kubewright.project.secrets import SecretReference, from_environment, read_secret
from kubewright.project.stacks import (
    StackSettings,
    check_name,
    find_file,
    pulumi_settings,
    read_pulumi_stack,
    read_stack,
    stacks_with_files,
)
from kubewright.project.virtualenv import find_virtualenv

PROGRAM_KEYS = ("variables", "resources", "outputs", "components", "configuration", "pulumi")
_KEYS = ("name", "runtime", "description", "namespace", "state", "main", "policies", "config")
_PULUMI_KEYS = ("author", "website", "license", "version", "backend", "options", "template", "plugins", "packages")
_RUNTIMES = {"python": "python", "go": "go", "typescript": "typescript", "nodejs": "typescript", "yaml": "yaml"}


def _no_cluster(reference: SecretReference) -> str:
    raise KubewrightError(f"its value is in {reference}, and this command does not contact a cluster")


class Project(Struct, frozen=True, kw_only=True):
    name: str
    stack: str
    runtime: str | None = None
    """One of python, go, typescript and yaml. It is None if the objects come from the command line."""
    directory: Path
    """The folder that holds the project file and the stack files."""
    file: Path | None = None
    main: str = ""
    """The program's folder, relative to `directory`."""
    virtualenv: Path | None = None
    """The environment of a Python program, if it has one. One that the project file names may be missing."""
    pulumi_sdk: PulumiSdk | None = None
    """Set if the program is written with Pulumi's SDK. Only then may the runtime be java or dotnet."""
    namespace: str | None = None
    state: str | None = None
    context: str | None = None
    config: dict[str, Json] = {}
    """Read each with `graph.config.readings`."""
    secrets: dict[str, SecretReference] = {}
    declared_settings: frozenset[str] = frozenset()
    """Those that the project file names, whether or not they have a value."""
    declared_secrets: frozenset[str] = frozenset()
    """Settings that the project marks `secret: true`, whether or not this stack has set them."""
    policies: tuple[Policy, ...] = ()

    def invocation(self) -> Invocation:
        folder = self.directory / self.main
        folder = folder.parent if self.pulumi_sdk and folder.is_file() else folder
        return Invocation(self.name, self.stack, folder, self.config, frozenset(self.secrets), self.virtualenv)

    def stacks_with_files(self) -> list[str]:
        return stacks_with_files(self.directory, pulumi=self.file is not None)

    def has_setting(self, name: str) -> bool:
        return name in self.config or name in self.secrets or name in self.declared_settings

    def read_secret(self, name: str, read_live: Callable[[SecretReference], str] = _no_cluster) -> str:
        return read_secret(name, self.secrets.get(name), self.directory, read_live)


def find_project_file(directory: Path) -> Path | None:
    return find_file(directory, "kubewright") or find_file(directory, "Pulumi")


def has_project(directory: Path) -> bool:
    return find_project_file(directory) is not None


def load_project(directory: Path, stack: str) -> Project:
    directory = directory.absolute()
    if not (path := find_project_file(directory)):
        raise KubewrightError(
            f"there is no kubewright.yaml or Pulumi.yaml in {directory}",
            remedy="Start a project with `kubewright new`, name its folder with -C, or give --project NAME.",
        )
    file = read_mapping_file(path)
    runtime = _runtime(file, is_pulumi_file=path.stem == "Pulumi")
    known = [*_KEYS, *(PROGRAM_KEYS if runtime == "yaml" else ())]
    if path.stem == "Pulumi":
        known += [*_PULUMI_KEYS, "requiredPulumiVersion"]
    check_keys(file, file.value, known)
    name = _name(file)
    declared = field(file, file.value, "config", dict)
    defaults = pulumi_settings(file, read_defaults(path), name)
    defaults.namespace = field(file, file.value, "namespace", str) or defaults.namespace
    settings = defaults.overridden_by(read_pulumi_stack(directory, name, stack)).overridden_by(
        read_stack(directory, stack)
    )
    declared_names = [key.removeprefix(f"{name}:") for key in declared]
    settings = _with_environment(settings, declared_names)
    main = (field(file, file.value, "main", str) or "").replace("\\", "/")
    yaml_program = find_file(directory / main, "Main") if runtime == "yaml" else None
    return Project(
        name=name,
        stack=stack,
        runtime=runtime,
        directory=directory,
        file=path,
        main=main,
        virtualenv=find_virtualenv(file, directory, main) if runtime == "python" else None,
        pulumi_sdk=find_pulumi_sdk(file, runtime, directory, directory / main) if path.stem == "Pulumi" else None,
        state=field(file, file.value, "state", str),
        declared_settings=frozenset(declared_names),
        policies=_policies(file, directory),
        declared_secrets=_declared_secrets(file, name, yaml_program),
        **structs.asdict(settings),
    )


def bare_project(name: str, directory: Path, stack: str) -> Project:
    """Return a project that has a name but no project file. A stack file in `directory` still applies."""
    directory = directory.absolute()
    settings = _with_environment(read_stack(directory, stack), [])
    return Project(name=check_name(name, "project"), stack=stack, directory=directory, **structs.asdict(settings))


def _declared_secrets(file: Located, project: str, yaml_program: Path | None) -> frozenset[str]:
    """Return the settings that are marked `secret: true`. A YAML program may declare them in its own file too."""
    files = [file, read_mapping_file(yaml_program)] if yaml_program else [file]
    return frozenset(
        str(entry.get("name") or key.removeprefix(f"{project}:"))
        for declaring in files
        for section in ("config", "configuration")
        for key, entry in field(declaring, declaring.value, section, dict).items()
        if dig(entry, "secret")
    )


def _with_environment(settings: StackSettings, declared: list[str]) -> StackSettings:
    return settings.overridden_by(
        StackSettings(secrets=from_environment([*declared, *settings.config, *settings.secrets]))
    )


def _name(file: Located) -> str:
    if not (name := field(file, file.value, "name", str)):
        raise KubewrightError("the project has no name", remedy="Add a line such as `name: shop`.", source=file.source)
    try:
        return check_name(name, "project")
    except KubewrightError as error:
        raise error.about("name", file.source_at("name")) from None


def _policies(file: Located, directory: Path) -> tuple[Policy, ...]:
    commands = enumerate(field(file, file.value, "policies", list))
    return tuple(parse_policy(command, directory, file.source_at("policies", index)) for index, command in commands)


def _runtime(file: Located, *, is_pulumi_file: bool) -> str | None:
    runtime = file.value.get("runtime")
    runtime = runtime.get("name") if isinstance(runtime, dict) else runtime
    if runtime is None:
        check_keys(file, file.value, (*_KEYS, *PROGRAM_KEYS, *_PULUMI_KEYS))
        if file.value.keys().isdisjoint(PROGRAM_KEYS):
            return None
        remedy = "Add `runtime:` with python, go, typescript or yaml."
        raise KubewrightError("the project has no runtime", remedy=remedy, source=file.source)
    if is_pulumi_file and runtime in ONLY_PULUMIS:
        return str(runtime)
    if str(runtime) not in _RUNTIMES:
        raise unknown_name_error("runtime", str(runtime), _RUNTIMES, file.source_at("runtime"))
    return _RUNTIMES[runtime]
