"""The user's own rules: commands that read a plan's JSON, and refuse the plan by their exit code.

They judge the masked plan rather than the change set, so they come after the other guards.
"""

import asyncio
from typing import NamedTuple

import msgspec

from kubewright.contracts.settings import DEFAULT_TIMEOUT, Settings
from kubewright.graph.documents import plan_document
from kubewright.graph.errors import KubewrightError
from kubewright.graph.masking import masked
from kubewright.graph.plan import Plan
from kubewright.graph.policy import Policy
from kubewright.graph.secrets import Redactor
from kubewright.tools.process import run_users_command

_MOST_LINES = 200


class Verdicts(NamedTuple):
    refusals: list[KubewrightError]
    notes: list[str]
    """What the policies that let the plan pass have printed."""


async def judge(plan: Plan, settings: Settings, secrets: Redactor) -> Verdicts:
    """`plan` has its secret fields masked. Raises if a policy gives no verdict."""
    document, verdicts = msgspec.json.encode(plan_document(masked(plan, secrets))), Verdicts([], [])
    for policy in settings.policies:
        code, output = await _run(policy, document, settings.timeout or DEFAULT_TIMEOUT)
        lines = secrets.redact_lines(output).strip("\r\n").splitlines()
        if len(lines) > _MOST_LINES:
            lines[_MOST_LINES:] = [f"... and {len(lines) - _MOST_LINES:,} more lines"]
        if code:
            # Behind a bar, its output cannot pass for ours or for a CI runner's command.
            message = "\n  | ".join([f"the policy `{policy}` refuses this plan (exit code {code})", *lines])
            verdicts.refusals.append(KubewrightError(message, source=policy.source))
        elif lines:
            verdicts.notes.append("\n".join([f"the policy `{policy}` lets this plan pass, and says:", *lines]))
    return verdicts


async def _run(policy: Policy, document: bytes, timeout: float) -> tuple[int, str]:
    try:
        return await asyncio.wait_for(run_users_command(policy.command, policy.directory, stdin=document), timeout)
    except TimeoutError:
        message = f"the policy `{policy}` did not finish within {timeout:g}s"
        raise KubewrightError(message, source=policy.source) from None
    except (OSError, ValueError) as error:
        raise KubewrightError(
            f"the policy `{policy}` cannot be started: {getattr(error, 'strerror', error)}",
            remedy=f"Name a program on PATH, or an executable file by its path from {policy.directory}.",
            source=policy.source,
        ) from None
