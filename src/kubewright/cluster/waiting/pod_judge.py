"""What Pods add to the verdict on their workload or Service: their problems, and whether they stay up."""

import time

from kubewright.cluster.waiting import related
from kubewright.cluster.waiting.checkpoint import Checkpoint
from kubewright.cluster.waiting.lookout import Lookout, now
from kubewright.graph.identity import key_of
from kubewright.graph.kinds import JOB
from kubewright.graph.values import Manifest, dig
from kubewright.readiness import uptime
from kubewright.readiness.events import last_write, latest, since_last_write
from kubewright.readiness.pods import PodTrouble, Trouble, trouble
from kubewright.readiness.rollouts import is_current, troubled, with_pods
from kubewright.readiness.status import cause, condition
from kubewright.readiness.verdict import Pending, Ready, Verdict, Watched
from kubewright.readiness.workloads import pod_with

EVENTS_AFTER_SECONDS = 2.0
"""A wait that is over sooner never opens a watch of Events."""
_CATCH_UP_SECONDS = 30


class PodJudge:
    def __init__(self, lookout: Lookout, changed: bool, single_look: bool) -> None:
        self._lookout, self._changed = lookout, changed
        self._uptimes = uptime.Uptimes()
        self._events_from = now() + (0 if single_look else EVENTS_AFTER_SECONDS)
        self._ready_since: float | None = None
        self._is_doubted = False
        self._quiet_since: float | None = None
        self._checkpoint: Checkpoint | None = None
        self._catch_up_by = 0.0
        self.troubles: list[PodTrouble] = []
        """What the last verdict found, the most telling first."""

    def workload(self, workload: Manifest, verdict: Verdict) -> Verdict:
        self.troubles = []
        is_job = key_of(workload).group_kind == JOB
        if isinstance(verdict, Ready) and (is_job or dig(workload, "spec", "paused")):
            return verdict
        selected = [] if is_job else self._observe(workload)
        if isinstance(verdict, Ready):
            watched = self._watch(workload)
            return self._unsteady(workload, selected) or watched or self._catching_up(workload, selected) or verdict
        self._ready_since = None
        pods = related.pods(self._lookout, workload)
        self.troubles = troubled(workload, pods, self._diagnose)
        if isinstance(verdict, Pending) and not pods and (refusal := self._refusal(workload)):
            verdict = Pending(f"{verdict.reason}; {cause(refusal)}", failing=True)
        return with_pods(workload, verdict, pods, self.troubles)

    def pod(self, pod: Manifest) -> Verdict:
        self._observe(pod)
        problem = self._diagnose(pod) or self._crash(pod)
        self.troubles = [PodTrouble(pod, problem)] if problem else []
        verdict = pod_with(pod, problem)
        if isinstance(verdict, Ready) and not problem:
            return self._watch(pod) or self._catching_up(pod, [pod]) or verdict
        self._ready_since = None
        return Pending(problem.reason, problem.failing) if isinstance(verdict, Ready) and problem else verdict

    def service(self, service: Manifest, reason: str) -> Pending:
        """Explain why a Service has no ready endpoint."""
        if self._lookout.reached(self._events_from):
            self.troubles = troubled(service, related.selected_pods(self._lookout, service), self._diagnose)
        if not self.troubles:
            return Pending(reason)
        return Pending(f"{reason}; {self.troubles[0]}", self.troubles[0].trouble.failing)

    def _observe(self, obj: Manifest) -> list[Manifest]:
        selected = related.selected_pods(self._lookout, obj)
        if selected or not self._lookout.loading:
            self._uptimes.observe(selected, time.time())
        if (delay := self._uptimes.seconds_to_next_change()) is not None:
            self._lookout.reached(now() + delay)
        return selected

    def _diagnose(self, pod: Manifest) -> Trouble | None:
        needs_events = not condition(pod, "Ready", "True") and self._lookout.reached(self._events_from)
        return trouble(pod, related.warnings(self._lookout, pod) if needs_events else ()) or self._uptimes.trouble(pod)

    def _unsteady(self, workload: Manifest, selected: list[Manifest]) -> Pending | None:
        """Check the Pods of a workload whose counters say that it is ready."""
        if failure := self._lookout.failure(related.POD_FEED, workload):
            return Pending(f"cannot list its Pods: {failure.message}")
        # Only where something is wrong is it worth listing ReplicaSets to learn which Pods are really its own.
        if any(map(self._crash, selected)):
            current = [pod for pod in related.pods(self._lookout, workload) if is_current(workload, pod)]
            self.troubles = troubled(workload, current, self._crash)
        if self.troubles:
            self._doubt()
            return Pending(str(self.troubles[0]), self.troubles[0].trouble.failing)
        if self._lookout.loading:
            return Watched("reading its Pods") if self._is_doubted else Pending("reading its Pods")
        return None

    def _watch(self, obj: Manifest) -> Watched | None:
        if not self._changed or not uptime.needs_watch(obj):
            return None
        if self._ready_since is None:
            self._ready_since = now()
        if self._lookout.reached(self._ready_since + uptime.WATCH_SECONDS):
            return None
        self._doubt()
        return Watched(f"a container has no readiness probe, so it has to stay up for {uptime.WATCH_SECONDS:g}s")

    def _doubt(self) -> None:
        """From now on the workload is ready only if no crash is reported, so every feed has to catch up first."""
        self._is_doubted, self._quiet_since, self._checkpoint = True, None, None

    def _catching_up(self, obj: Manifest, pods: list[Manifest]) -> Watched | None:
        if not self._is_doubted:
            return None
        if self._quiet_since is None:
            self._quiet_since = now()
        lag = max((uptime.report_lag(pod, last_write(obj)) for pod in pods), default=0)
        if not self._lookout.reached(self._quiet_since + min(2 * lag, _CATCH_UP_SECONDS)):
            return Watched("its node reports late, so it is watched for longer")
        if self._checkpoint is None:
            self._checkpoint = self._lookout.checkpoint(obj, related.pod_labels(obj))
            self._catch_up_by = now() + _CATCH_UP_SECONDS
        if self._checkpoint.is_reached(pods) or self._lookout.reached(self._catch_up_by):
            return None
        return Watched("reading its Pods once more")

    def _crash(self, pod: Manifest) -> Trouble | None:
        """Find what is wrong with a Pod that its workload counts as ready."""
        if dig(pod, "status", "phase") != "Running":
            return None
        needs_events = self._is_doubted and self._lookout.reached(self._events_from)
        warnings = related.warnings(self._lookout, pod) if needs_events else ()
        return trouble(pod) or uptime.unreported_crash(pod, warnings) or self._uptimes.trouble(pod)

    def _refusal(self, workload: Manifest) -> Manifest | None:
        """StatefulSets, DaemonSets and Jobs say only in an Event that their Pods are refused."""
        if not self._lookout.reached(self._events_from):
            return None
        return latest(since_last_write(related.warnings(self._lookout, workload), workload), "FailedCreate")
