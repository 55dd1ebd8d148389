"""One run of a program: its process, beside the server that answers it."""

import asyncio
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from kubewright.contracts.dialogue import Desk
from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Notice
from kubewright.graph.values import Value
from kubewright.hosts.pulumi.languages import PARALLEL, Launch, launch_of
from kubewright.hosts.pulumi.monitor import Monitor
from kubewright.hosts.pulumi.server import Server
from kubewright.hosts.pulumi.surroundings import Surroundings
from kubewright.manifest.serializer import to_json
from kubewright.project.files import Project
from kubewright.tools.process import run_users_command
from kubewright.tools.tasks import ended_on_exit

_COLOR = re.compile(r"\x1b\[[\d;]*m")


class Host:
    def __init__(self, project: Project, read_secret: Callable[[str], str], private_folder: Path) -> None:
        self._surroundings = Surroundings(project, read_secret, private_folder)

    async def run(self, desk: Desk) -> dict[str, Value]:
        surroundings = self._surroundings
        desk.secrets.add(list(surroundings.secrets.values()))
        monitor = Monitor(desk, surroundings)
        server = Server(monitor, desk, surroundings.source_of)
        needs_tcp = surroundings.project.runtime in ("java", "dotnet")
        async with server.listening(surroundings.private_folder / "monitor", needs_tcp=needs_tcp) as address:
            launch = await launch_of(surroundings.project, address, is_preview=desk.is_preview)
            launch.variables.update(self._variables(address, desk))
            async with ended_on_exit(_run_to_end(launch)) as process:
                endings: list[asyncio.Future[Any]] = [process, server.refusal]
                await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
                if server.refusal.done():
                    server.refusal.result()
                code, output = process.result()
        # It is shown only now, when every secret that it may hold is known.
        said = _COLOR.sub("", "\n".join(filter(None, [*server.logged_errors, output.strip()])))
        said = desk.secrets.redact_lines(said)
        if code or server.logged_errors:
            raise KubewrightError(f"the program failed:\n{said}" if said else f"the program exited with code {code}")
        if monitor.exports is None:  # What it had yet to declare must not be pruned.
            raise KubewrightError("the program exited before its end", remedy="Let it run on, with no call to exit.")
        if said:
            desk.emit(Notice(f"from the program:\n{said}"))
        return monitor.exports

    def _variables(self, address: str, desk: Desk) -> dict[str, str]:
        project = self._surroundings.project
        facts = {
            "MONITOR": address,
            "ENGINE": address,
            "ORGANIZATION": "organization",
            "PROJECT": project.name,
            "STACK": project.stack,
            "ROOT_DIRECTORY": str(project.directory),
            "PARALLEL": str(PARALLEL),
            "DRY_RUN": "true" if desk.is_preview else "false",
            "CONFIG": to_json(self._surroundings.config).decode(),
            "CONFIG_SECRET_KEYS": to_json(list(self._surroundings.secrets)).decode(),
        }
        return {f"PULUMI_{name}": value for name, value in facts.items()}


async def _run_to_end(launch: Launch) -> tuple[int, str]:
    try:
        return await run_users_command(launch.command, launch.folder, variables=launch.variables)
    except (OSError, ValueError) as error:
        raise KubewrightError(f"cannot run {launch.command[0]}: {getattr(error, 'strerror', error)}") from None
