"""One tool taken through the steps on a control plane of its own, with its work checked after each."""

from collections.abc import Collection, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import direct
from bench.contenders import CONTENDERS, Contender
from bench.fleet import KINDS, fleet
from bench.relay import delayed
from kubewright.graph.errors import KubewrightError
from kubewright.sandbox.control import Sandbox
from kubewright.sandbox.settings import Options

STEPS = {
    "create": "create",
    "plan": "plan, no change",
    "noop": "up, no change",
    "change": "up, one change",
    "destroy": "destroy",
}


def trial(tool: str, size: int, round_trip_ms: int, steps: Collection[str]) -> Iterator[tuple[str, float]]:
    """Each step that the tool has, with its seconds."""
    with TemporaryDirectory(prefix="kubewright-bench-") as temporary:
        sandbox = Sandbox(Path(temporary, "cluster"))
        try:
            with delayed(sandbox.up(Options(controllers=False)), round_trip_ms) as kubeconfig:

                def enter(namespace: str) -> Contender:
                    direct.create_namespace(sandbox.kubeconfig, namespace)
                    return CONTENDERS[tool](kubeconfig, namespace, Path(temporary, namespace))

                _warm_up(enter("warm-up"))
                yield from measure(enter("fleet"), size, steps)
        finally:
            sandbox.down()


def _warm_up(contender: Contender) -> None:
    """Fills the tool's and the server's caches, and shows that the tool's plan can see a change."""
    contender.declare(fleet(len(KINDS), contender.namespace))
    contender.up()
    if contender.plans:
        contender.declare(fleet(len(KINDS), contender.namespace, changed=True))
        contender.plan(pending=True)


def measure(contender: Contender, size: int, steps: Collection[str]) -> Iterator[tuple[str, float]]:
    actions = {"plan": contender.plan, "destroy": contender.destroy}
    for step in STEPS:
        if (step not in steps and step != "create") or (step == "plan" and not contender.plans):
            continue
        if step in ("create", "change"):
            contender.declare(fleet(size, contender.namespace, changed=step == "change"))
        seconds = actions.get(step, contender.up)()
        wanted = [] if step == "destroy" else contender.objects
        if wrong := direct.differences(contender.kubeconfig, contender.namespace, wanted):
            raise KubewrightError(f"after {STEPS[step]}, {len(wrong)} objects are not as they should be: {wrong[:3]}")
        if step in steps:
            yield step, seconds
