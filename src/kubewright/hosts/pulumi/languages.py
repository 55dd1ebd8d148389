"""The command that runs a program, in each of Pulumi's languages."""

import asyncio
import os
import shlex
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

from kubewright.graph.errors import KubewrightError, Source
from kubewright.hosts.paths import nearest
from kubewright.project.files import Project

PARALLEL = 32767
"""Answers are held until resources are ready, so the program must never wait for one before it registers the next."""
_PYTHON_LAUNCHER = Path(__file__).with_name("python_launcher.py")


class Launch(NamedTuple):
    command: list[str | Path]
    folder: Path
    variables: dict[str, str]


async def launch_of(project: Project, address: str, *, is_preview: bool) -> Launch:
    assert project.pulumi_sdk
    main, options = project.directory / project.main, project.pulumi_sdk.options
    folder = main if main.is_dir() else main.parent
    variables, binary = dict(os.environ), options.get("binary")
    command: list[str | Path]
    if project.runtime == "python":
        from kubewright.hosts.virtualenv import activated, interpreter

        python = interpreter(project.virtualenv) if project.virtualenv else shutil.which("python3") or sys.executable
        variables = activated(project.virtualenv) if project.virtualenv else variables
        command = [python, _PYTHON_LAUNCHER, main]
    elif project.runtime == "typescript":
        command = [*_node(project, folder), *_node_arguments(project, address, folder, is_preview), main]
        variables["PULUMI_NODEJS_TYPESCRIPT"] = "false" if options.get("typescript") is False else "true"
        if options.get("tsconfig"):
            variables["PULUMI_NODEJS_TSCONFIG_PATH"] = str(options["tsconfig"])
        if not is_preview:  # The preview has checked the types.
            variables["PULUMI_NODEJS_TRANSPILE_ONLY"] = "true"
    elif project.runtime == "go":
        from kubewright.hosts.go import build

        command = [project.directory / str(binary) if binary else await asyncio.to_thread(build, folder.resolve())]
    elif project.runtime == "java":
        command = ["java", "-jar", project.directory / str(binary)] if binary else _java_build(folder)
    else:
        command = ["dotnet", project.directory / str(binary)] if binary else ["dotnet", "run"]
    return Launch(command, folder, variables)


def _node(project: Project, folder: Path) -> list[str | Path]:
    assert project.pulumi_sdk
    runner = Path("node_modules/@pulumi/pulumi/cmd/run/index.js")
    if (root := nearest(str(runner), folder)) is None:
        raise KubewrightError(
            "@pulumi/pulumi is not installed", remedy="Run `npm install`.", source=Source(str(folder))
        )
    return ["node", *shlex.split(str(project.pulumi_sdk.options.get("nodeargs", ""))), root / runner]


def _node_arguments(project: Project, address: str, folder: Path, is_preview: bool) -> list[str]:
    facts = {"monitor": address, "engine": address, "organization": "organization", "project": project.name}
    facts |= {"stack": project.stack, "root-directory": str(project.directory), "pwd": str(folder)}
    arguments = [word for name, value in facts.items() for word in (f"--{name}", value)]
    return [*arguments, "--parallel", str(PARALLEL), *(["--dry-run"] if is_preview else [])]


def _java_build(folder: Path) -> list[str | Path]:
    """A wrapper that comes with the project is preferred to the tool on PATH."""
    if (folder / "pom.xml").exists():
        tool, arguments = ("mvnw", "mvn"), ["--quiet", "--batch-mode", "compile", "exec:java"]
    else:
        tool, arguments = ("gradlew", "gradle"), ["--quiet", "--console=plain", "run"]
    return [folder / tool[0] if (folder / tool[0]).exists() else tool[1], *arguments]
