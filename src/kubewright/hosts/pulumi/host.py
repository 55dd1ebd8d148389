"""One run of a program: its process, beside the server that answers it."""

import asyncio
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from kubewright.contracts.dialogue import Engine
from kubewright.graph.errors import KubewrightError
from kubewright.graph.events import Notice
from kubewright.graph.values import Value
from kubewright.hosts.pulumi.context import ProgramContext
from kubewright.hosts.pulumi.languages import PARALLEL, Launch, launch_of
from kubewright.hosts.pulumi.monitor import Monitor
from kubewright.hosts.pulumi.server import Server
from kubewright.manifest.serializer import to_json
from kubewright.project.files import Project
from kubewright.tools.process import run_users_command
from kubewright.tools.tasks import ended_on_exit

_COLOR = re.compile(r"\x1b\[[\d;]*m")


class Host:
    def __init__(self, project: Project, read_secret: Callable[[str], str], private_folder: Path) -> None:
        self._context = ProgramContext(project, read_secret, private_folder)

    async def run(self, engine: Engine) -> dict[str, Value]:
        context = self._context
        engine.secrets.add(list(context.secrets.values()))
        monitor = Monitor(engine, context)
        server = Server(monitor, engine, context.source_of)
        needs_tcp = context.project.runtime in ("java", "dotnet")
        async with server.listening(context.private_folder / "monitor", needs_tcp=needs_tcp) as address:
            launch = await launch_of(context.project, address, is_preview=engine.is_preview)
            launch.variables.update(self._variables(address, engine))
            async with ended_on_exit(_run_to_end(launch)) as process:
                endings: list[asyncio.Future[Any]] = [process, server.refusal]
                await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
                if server.refusal.done():
                    server.refusal.result()
                code, output = process.result()
        # It is shown only now, when every secret that it may hold is known.
        printed = _COLOR.sub("", "\n".join(filter(None, [*server.logged_errors, output.strip()])))
        printed = engine.secrets.redact_lines(printed)
        if code or server.logged_errors:
            raise KubewrightError(
                f"the program failed:\n{printed}" if printed else f"the program exited with code {code}"
            )
        if monitor.exports is None:  # What it had yet to declare must not be pruned.
            raise KubewrightError(
                "the program exited before its end",
                remedy="Take out its call to exit, so that it can register all its resources.",
            )
        if printed:
            engine.emit(Notice(f"from the program:\n{printed}"))
        return monitor.exports

    def _variables(self, address: str, engine: Engine) -> dict[str, str]:
        project = self._context.project
        facts = {
            "MONITOR": address,
            "ENGINE": address,
            "ORGANIZATION": "organization",
            "PROJECT": project.name,
            "STACK": project.stack,
            "ROOT_DIRECTORY": str(project.directory),
            "PARALLEL": str(PARALLEL),
            "DRY_RUN": "true" if engine.is_preview else "false",
            "CONFIG": to_json(self._context.config).decode(),
            "CONFIG_SECRET_KEYS": to_json(list(self._context.secrets)).decode(),
        }
        return {f"PULUMI_{name}": value for name, value in facts.items()}


async def _run_to_end(launch: Launch) -> tuple[int, str]:
    try:
        return await run_users_command(launch.command, launch.folder, variables=launch.variables)
    except (OSError, ValueError) as error:
        raise KubewrightError(f"cannot run {launch.command[0]}: {getattr(error, 'strerror', error)}") from None
