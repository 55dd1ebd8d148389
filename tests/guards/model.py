"""Seeded random edits of a program, and the rules that every run of it must keep.

The program has some parts. Each stands in one source (plain, the Chart or the Release) at one of two versions.
The rules are checked on the requests that a proxy saw and on live objects. They never ask why a run was refused.
"""

import random
from copy import deepcopy
from dataclasses import dataclass, field, replace

from guards.recorder import Recorder
from guards.shop import CLAIM, COLLECTIONS, CONSENT, KEEP, database, hook, patch, planned_changes
from support.stacks import claim, config_map, thing
from support.waiting import eventually

SOURCES = ("plain", "Chart", "Release")
HOOKS = ("notice", "scratch")
PARTS = {
    "settings": lambda version: config_map("settings", version=str(version)),
    "login": lambda version: thing("v1", "Secret", "login", stringData={"version": str(version)}),
    # A new version of these two changes an immutable field.
    "frozen": lambda version: config_map("frozen", version=str(version)) | {"immutable": True},
    "data": lambda version: claim("data", accessModes=["ReadWriteOnce" if version == 1 else "ReadWriteMany"]),
    "db": database,
    "notice": lambda version: hook(config_map("notice", version=str(version)), "post-install,post-upgrade,pre-delete"),
    "scratch": lambda version: hook(claim("scratch")),
}
# The actions of a plan that announce each kind of write.
ANNOUNCED_BY = {
    "create": {"create", "replace", "run"},
    "update": {"update", "adopt", "replace", "run"},
    "delete": {"delete", "replace", "run"},
}


class Violation(AssertionError):
    """A run broke one of the rules."""


@dataclass
class Program:
    sources: dict = field(default_factory=dict)
    """Where each part stands that the program has."""
    versions: dict = field(default_factory=lambda: dict.fromkeys(PARTS, 1))
    protected: set = field(default_factory=set)
    """The sources that have `protect`."""
    patched: int = 0
    """The version that a patch gives to someone else's ConfigMap, or 0 for no patch."""

    def manifest(self, part):
        return PARTS[part](self.versions[part])


def sources_for(part):
    return SOURCES[1:] if part in HOOKS else SOURCES


def place_of(part):
    return PARTS[part](1)["kind"], part


class Model:
    def __init__(self, shop, seed):
        self.shop, self.random = shop, random.Random(seed)
        self.deployed = Program()
        self.log = [f"seed {seed}"]
        self.outcomes = []
        """For each run: "applied", "refused", or "lost a claim" if it was applied and a PVC went."""

    def run(self, steps):
        """Deploy a random program, edit and deploy it `steps` times, and destroy it."""
        shop = self.shop
        shop.create(config_map("theirs", version="0"))
        with Recorder(shop.kubeconfig, shop.admin) as self.recorder:
            shop.env["KUBECONFIG"] = self.recorder.kubeconfig
            self._up(self._first_program(), [])
            self._require(self.outcomes == ["applied"], "the first program was refused")
            for _ in range(steps):
                program = deepcopy(self.deployed)
                for _ in range(self.random.randint(1, 3)):
                    self._edit(program)
                self._up(program, self._flags({CONSENT: 0.5, "--adopt": 0.8}))
            self._destroy()

    def _destroy(self):
        """With random consent first. Once nothing is protected and consent is given, it must succeed."""
        self._check_run(self.shop.destroy, Program(), self._flags({CONSENT: 0.5}))
        if self.outcomes[-1] == "refused":
            if self.deployed.protected:
                self._up(replace(self.deployed, protected=set()), [CONSENT])
            self._check_run(self.shop.destroy, Program(), [CONSENT])
            self._require(self.outcomes[-1] != "refused", "the stack cannot be destroyed")

    def _flags(self, chances):
        return [flag for flag, chance in chances.items() if self.random.random() < chance]

    def _first_program(self):
        program = Program(patched=self.random.randint(0, 1))
        program.sources = {part: self.random.choice(sources_for(part)) for part in PARTS}
        # Each upgrade deletes this hook's PVC, so a program that always had it would mostly be refused.
        del program.sources["scratch"]
        program.versions["db"] = 2
        program.protected = {source for source in SOURCES if self.random.random() < 0.25}
        return program

    def _edit(self, program):
        choose = self.random.choice
        part, source = choose([*PARTS, "data", "db"]), choose(SOURCES)
        edit = choose(["version"] * 4 + ["move"] * 2 + ["drop"] * 2 + ["remove source", "protect", "patch", "keep"])
        if edit == "protect":
            program.protected ^= {source}
        elif edit == "patch":
            program.patched = (program.patched + choose([1, 2])) % 3
        elif edit == "remove source":
            program.sources = {name: place for name, place in program.sources.items() if place != source}
        elif edit == "keep" and part not in HOOKS and self.shop.uid(*place_of(part)):
            self.log.append(f"someone marks the live {part} to be kept")
            self.shop.edit(*place_of(part), KEEP)
        elif edit == "move" or part not in program.sources:
            program.sources[part] = choose(sources_for(part))
        elif edit == "drop":
            del program.sources[part]
        else:
            program.versions[part] = 3 - program.versions[part]

    def _up(self, program, flags):
        resources = {}
        for source in SOURCES:
            objects = [program.manifest(part) for part, place in program.sources.items() if place == source]
            if objects:
                protect = source in program.protected
                resources |= self.shop.resources(source, objects, name=source.lower(), protect=protect)
        if program.patched:
            resources["patch"] = patch(config_map("theirs", version=str(program.patched)))
        self.shop.write(resources | self.shop.resources("plain", [config_map("always")]))
        self._check_run(self.shop.up, program, flags)

    def _check_run(self, command, program, flags):
        """After a refusal, the next edits start from the last program that was deployed."""
        claims, kept = self._claims(), self._kept_when_dropped(program)
        self.recorder.reset()
        result = command(*flags, code=None)
        writes, changes = self.recorder.effects(), planned_changes(result)
        self.log += [
            f"{command.__name__} {' '.join(flags)} exits {result.returncode}: {self._describe(program)}",
            f"    planned {[(change['action'], change['name']) for change in changes]}",
            f"    wrote {[(write.verb, write.name) for write in writes]}",
            *(f"    {line}" for line in result.stderr.splitlines()),
        ]
        eventually(self._has_settled)
        lost = sorted(name for name, _ in claims.items() - self._claims().items())

        for write in writes:
            self._require(any(_announces(change, write) for change in changes), f"no plan had this: {write}")
        self._require(CONSENT in flags or not lost, f"a claim went without consent: {lost}")
        for name in lost:
            self._require(not self._is_protected(name, program), f"a protected claim went: {name}")
        for place, uid in kept.items():
            self._require(self.shop.uid(*place) == uid, f"an object that was marked to be kept went: {place}")
        if result.returncode:
            # Nothing here fails by chance, so whatever stops a run could have been known from its plan.
            self._require(not writes, "a run failed after it had begun to write")
            self.outcomes.append("refused")
        else:
            self._check_live(program, changes)
            self.deployed = program
            self.outcomes.append("lost a claim" if lost else "applied")

    def _check_live(self, program, changes):
        shop = self.shop
        for part in program.sources.keys() - HOOKS:
            wanted, live = program.manifest(part), shop.get(*place_of(part))
            self._require(shop.uid(*place_of(part)), f"{part} is in the program and not in the cluster")
            if wanted["kind"] == "ConfigMap":
                self._require(live["data"] == wanted["data"], f"{part} has other data than the program says")
            for name in wanted.get("spec", {}).keys() & {"replicas", "accessModes"}:
                self._require(live["spec"][name] == wanted["spec"][name], f"{part} has other {name}")
        forgotten = {change["name"] for change in changes if change["action"] == "forget"}
        for part in self.deployed.sources.keys() - program.sources.keys() - forgotten - set(HOOKS):
            self._require(not shop.uid(*place_of(part)), f"{part} left the program and still runs")
        theirs = shop.get("ConfigMap", "theirs")
        self._require(theirs["data"] == {"version": str(program.patched)}, "the patch is not as the program says")

    def _claims(self):
        listed = [item["metadata"] for item in self.shop.list(CLAIM)]
        return {metadata["name"]: metadata["uid"] for metadata in listed if "deletionTimestamp" not in metadata}

    def _kept_when_dropped(self, program):
        """The UIDs of the objects that leave a chart and the program, and have Helm's keep annotation."""
        kept = {}
        for part in self.deployed.sources.keys() - program.sources.keys():
            live = self.shop.get(*place_of(part))
            is_marked = live and "helm.sh/resource-policy" in live["metadata"].get("annotations", {})
            if is_marked and self.deployed.sources[part] != "plain":
                kept[place_of(part)] = live["metadata"]["uid"]
        return kept

    def _is_protected(self, claim_name, program):
        """Whether its part was deployed with `protect`, and this program does not turn that off."""
        part = "db" if claim_name.startswith("data-db-") else claim_name
        source = self.deployed.sources.get(part)
        if source not in self.deployed.protected:
            return False
        source = program.sources.get(part, source)
        return source in program.protected or source not in program.sources.values()

    def _has_settled(self):
        """Whether the controllers have made and deleted all the Pods and PVCs that they are going to."""
        database = self.shop.get("StatefulSet", "db")
        replicas = database["spec"]["replicas"] if database else 0
        pods = {pod["metadata"]["name"]: pod["status"]["phase"] for pod in self.shop.list("Pod")}
        if pods != {f"db-{ordinal}": "Running" for ordinal in range(replicas)}:
            return False
        return not any(
            item["metadata"].keys() & {"ownerReferences", "deletionTimestamp"} for item in self.shop.list(CLAIM)
        )

    def _describe(self, program):
        parts = [f"{part} v{program.versions[part]} in {source}" for part, source in sorted(program.sources.items())]
        return f"{', '.join(parts)}; protected {sorted(program.protected)}; patch {program.patched}"

    def _require(self, condition, rule):
        if not condition:
            raise Violation("\n".join([rule, *self.log]))


def _announces(change, write):
    plural = COLLECTIONS.get(change["kind"], ("", ""))[1]
    is_same_object = (plural, change["namespace"], change["name"]) == (write.plural, write.namespace, write.name)
    return is_same_object and change["action"] in ANNOUNCED_BY[write.verb]
