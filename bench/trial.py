"""Takes one tool through the steps on a fresh control plane, and checks its work after each step."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import direct
from bench.contenders import CONTENDERS, Contender
from bench.fleet import KINDS, fleet
from bench.relay import delayed
from kubewright.graph.errors import KubewrightError
from kubewright.sandbox.control import Sandbox
from kubewright.sandbox.settings import SandboxOptions

STEPS = {
    "create": "create",
    "plan": "plan, no change",
    "noop": "up, no change",
    "change": "up, one change",
    "destroy": "destroy",
}


def trial(tool: str, size: int, round_trip_ms: int, steps: Collection[str]) -> Iterator[tuple[str, float]]:
    """Yield each step that the tool supports, with the seconds that it took."""
    with warm_contender(tool, round_trip_ms) as contender:
        yield from measure(contender, size, steps)


@contextmanager
def warm_contender(tool: str, round_trip_ms: int) -> Iterator[Contender]:
    """The tool in an empty namespace of a fresh control plane, after a first run in another."""
    with TemporaryDirectory(prefix="kubewright-bench-") as temporary:
        sandbox = Sandbox(Path(temporary, "cluster"))
        try:
            with delayed(sandbox.up(SandboxOptions(controllers=False)), round_trip_ms) as kubeconfig:

                def contender_in(namespace: str) -> Contender:
                    direct.create_namespace(sandbox.kubeconfig, namespace)
                    return CONTENDERS[tool](kubeconfig, namespace, Path(temporary, namespace))

                _warm_up(contender_in("warm-up"))
                yield contender_in("fleet")
        finally:
            sandbox.down()


def _warm_up(contender: Contender) -> None:
    """Fill the tool's and the server's caches, and check that the tool's plan can detect a change."""
    contender.declare(fleet(len(KINDS), contender.namespace))
    contender.up()
    if contender.has_plan:
        contender.declare(fleet(len(KINDS), contender.namespace, changed=True))
        contender.plan(pending=True)


def measure(contender: Contender, size: int, steps: Collection[str]) -> Iterator[tuple[str, float]]:
    actions = {"plan": contender.plan, "destroy": contender.destroy}
    for step in STEPS:
        if (step not in steps and step != "create") or (step == "plan" and not contender.has_plan):
            continue
        if step in ("create", "change"):
            contender.declare(fleet(size, contender.namespace, changed=step == "change"))
        seconds = actions.get(step, contender.up)()
        wanted = [] if step == "destroy" else contender.objects
        if wrong := direct.differences(contender.kubeconfig, contender.namespace, wanted):
            raise KubewrightError(f"after {STEPS[step]}, {len(wrong)} objects are not as they should be: {wrong[:3]}")
        if step in steps:
            yield step, seconds
