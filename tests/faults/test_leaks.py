"""Canary secrets go in by every route. None may be found in any output, state, cache, argument or temporary file."""

import gzip
import json
import os
import signal
import sys
from base64 import b64decode, b64encode
from urllib.parse import quote

import pytest
from support import charts
from support.lasting import Project
from support.programs import write_project
from support.proxy import DROP, Answer

from kubewright.tools import programs

# Each is looked for by its cores, which no quoting or escaping changes.
CORES = "Kanarie", "Canario"
OLD, NEW = "Kanarie-old-7f3a", "Canario-new-91bc"
AWKWARD = ["Kanarie \"quoted\" <b> \\ é 'x'", "Kanarie-line-one\n  Canario-line-two\n", "Kanarie\t\x1b\u00a0/+ &"]
CHART = {
    "config.yaml": charts.config_map(
        "from-chart",
        '{url: {{ printf "db://u:%s@db" .Values.password | quote }}, packed: {{ b64enc .Values.password }} }',
    ),
    "hook.yaml": charts.config_map(
        "hook",
        "{word: {{ quote .Values.password }} }",
        "{helm.sh/hook: 'pre-install,pre-upgrade,pre-rollback,pre-delete'}",
    ),
}
EVERY_ROUTE = """
word = kw.config.secret("word")
secret = core.Secret("login", string_data={"word": word})
url = kw.format("db://u:{}@db", word)
copy = core.ConfigMap("copy", data={"word": word, "url": url, "packed": secret.data["word"]})
core.ConfigMap("derived", data={"loud": word.apply(lambda text: text + "!"), "again": copy.data["word"]})
kw.Chart("chart", chart="./chart", values={"password": word})
kw.Release("release", chart="./chart", values={"password": word}, namespace=NAMESPACE + "-annex", create_namespace=True)
for name, value in {"word": word, "packed": secret.data["word"], "url": copy.data["url"], "all": copy.data}.items():
    kw.export(name, value)
"""


def spellings(core):
    yield core.encode()
    for offset, skipped in enumerate((0, 2, 3)):
        yield b64encode(bytes(offset) + core.encode())[skipped : (offset + len(core)) * 4 // 3]


class Watch:
    """Runs a Python program, and looks at all that it prints, keeps or hands to another process."""

    def __init__(self, world, proxy):
        self.world, self.proxy, self.seen = world, proxy, []
        self.home = world.folder / "home"
        for name in ("TMPDIR", "HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"):
            (self.home / name).mkdir(parents=True)
            world.env[name] = str(self.home / name)
        helm = self.home / "helm"
        helm.write_text(f'#!/bin/sh\necho "$@" >> "{self.home}/arguments"\nexec "{programs.find("helm")}" "$@"\n')
        helm.chmod(0o700)
        world.env["PATH"] = f"{self.home}{os.pathsep}{os.environ['PATH']}"
        world.env["KUBEWRIGHT_CACHE_DIR"] = str(self.home / "cache")
        charts.write_chart(world.folder / "leaky", CHART)
        proxy.inject(None, when=lambda _: self._look_at(self.home / "TMPDIR"))  # It looks at each request.

    def write(self, program):
        program = program.replace("NAMESPACE", repr(self.world.namespace)).replace("./chart", "./leaky")
        write_project(self.world.folder, program, self.world.namespace)

    def kw(self, *args, word=None, code=0):
        self.world.env.pop("KUBEWRIGHT_SECRET_WORD", None)
        self.world.env |= {"KUBEWRIGHT_SECRET_WORD": word} if word else {}
        result = self.world.kw(*args, via=self.proxy, code=code)
        assert "Traceback" not in result.stderr, result.stderr
        self.seen.append((args, (result.stdout + result.stderr).encode()))
        return result.stdout + result.stderr

    def _look_at(self, folder):
        for root, _, names in os.walk(folder):
            for path in (os.path.join(root, name) for name in names):
                try:
                    with open(path, "rb") as file:
                        self.seen.append((path, file.read()))
                except FileNotFoundError:
                    continue

    def assert_clean(self, *more):
        self._look_at(self.home)
        for seen in self.proxy.writes:
            if b'"kubewright.dev/state"' in seen.body:
                self.seen.append(("state", gzip.decompress(b64decode(json.loads(seen.body)["data"]["content"]))))
        self.seen += [(seen.path, str(seen.query).encode()) for seen in self.proxy.requests]
        sought = [*(one for core in CORES for one in spellings(core)), *(text.encode() for text in more)]
        for where, data in self.seen:
            assert not any(one in data for one in sought), f"{where}:\n{data.decode(errors='replace')}"


@pytest.fixture
def watch(world, proxy):
    return Watch(world, proxy)


@pytest.mark.parametrize("old", [OLD, *AWKWARD], ids=["plain", "quotes", "lines", "controls"])
def test_no_route_leaks_while_a_secret_is_made_rotated_and_removed(watch, old, whole):
    if not (whole or old == AWKWARD[0]):
        pytest.skip("`make faults` runs it")
    watch.write(EVERY_ROUTE)
    watch.kw("render", word=old)
    watch.kw("up", word=old)
    assert watch.world.admin(f"{watch.world.core}/configmaps/from-chart")["data"]["url"] == f"db://u:{old}@db"
    assert watch.world.kw("output", "word", "--show-secrets", "--json").json == old
    saved = watch.home / "saved-plan.json"
    assert "(hidden)" in watch.kw("plan", "--markdown", "--out", saved, word=NEW)
    watch.kw("up", "--json", "--plan", saved, word=NEW)
    for command in (["output", "--json"], ["status"], ["state", "export"]):
        watch.kw(*command)
    watch.kw("refresh", word=NEW)
    watch.write(EVERY_ROUTE.replace('kw.config.secret("word")', "kw.unsecret('no longer')"))
    watch.kw("plan", "--json")
    watch.kw("destroy")
    assert (watch.home / "arguments").stat().st_size and any(seen.method == "PUT" for seen in watch.proxy.writes)
    watch.assert_clean()
    assert any(where == "state" for where, _ in watch.seen)


@pytest.mark.parametrize("word", [*AWKWARD, "q%7"], ids=["quotes", "lines", "controls", "short"])
def test_the_servers_refusal_does_not_quote_a_secret(watch, word):
    watch.write("""
        word = kw.config.secret("word")
        core.ConfigMap("label", metadata={"labels": {"word": word}})
        core.Service("type", spec={"type": word, "ports": [{"port": 80}]})
        core.Service("port", spec={"ports": [{"port": word}]})
        core.Secret("raw", data={"word": word})
        core.Pod("list", spec={"containers": [{"name": "app", "image": "app:1", "args": word}]})
    """)
    said = watch.kw("plan", word=word, code=1)
    assert "metadata.labels" in said and "spec.type" in said
    assert sum(seen.path.endswith("/secrets/raw") and seen.method == "PATCH" for seen in watch.proxy.requests) == 1
    watch.assert_clean(word)


@pytest.mark.parametrize("word", AWKWARD[:2], ids=["quotes", "lines"])
def test_logs_warnings_and_callbacks_do_not_quote_a_secret(watch, word):
    watch.write("""
        word = kw.config.secret("word")
        notes = {"sandbox.kubewright.dev/fail": "exit", "sandbox.kubewright.dev/log": kw.format("cannot use {}", word)}
        pod = {"restartPolicy": "Never", "containers": [{"name": "app", "image": "app:1"}]}
        core.Pod("failing", metadata={"annotations": notes}, spec=pod)
    """)
    assert "|   (hidden)" in watch.kw("up", word=word, code=1)
    watch.kw("status")
    watch.write('core.ConfigMap("next", data={"word": kw.config.secret("word")})')
    denial = f"admission webhook denied the request: {json.dumps(word)} at /{quote(word, safe='')} in {word!r}"
    watch.proxy.inject(Answer(400, denial), method="PATCH")
    assert "denied the request" in watch.kw("plan", word=word, code=1)
    watch.write('core.ConfigMap("next", data={"number": kw.config.secret("word").apply(lambda text: str(int(text)))})')
    assert "ValueError" in watch.kw("plan", word=word, code=1)
    watch.assert_clean()


def test_an_old_secret_stays_hidden_after_its_removal_was_cut_short(watch):
    world, proxy = watch.world, watch.proxy
    watch.write('core.ConfigMap("copy", data={"word": kw.config.secret("word"), "other": "1"})')
    watch.kw("up", word=OLD)
    watch.write('core.ConfigMap("copy", data={"word": "plain", "other": "1"})')
    del world.env["KUBEWRIGHT_SECRET_WORD"]
    with world.started("up", via=proxy) as process:
        proxy.inject(
            lambda _: process.send_signal(signal.SIGKILL) or DROP, path="/configmaps/", when=lambda seen: seen.writes
        )
        assert process.wait() == -signal.SIGKILL
    assert "data.word" in watch.kw("up")
    watch.write('core.ConfigMap("copy", data={"word": "still plain", "other": "1"})')
    assert "still plain" in watch.kw("plan")
    watch.assert_clean()


GENERATED = """
platform = kw.StackReference("platform")
password = kw.Password("db", rotation=kw.config.secret("word"))
tls = kw.Certificate("web", dns_names=["web"], issuer=(ca := kw.Certificate("ca", is_ca=True)))
values = {"password": password.value, "key": tls.key, "ca": ca.key, "token": platform.output("token")}
core.ConfigMap("plain", data=values | {"url": kw.format("db://u:{}@db", password.value)})
kw.Chart("chart", chart="./chart", values={"password": password.value})
for name, value in (values | {"whole": tls, "all": platform.outputs}).items():
    kw.export(name, value)
"""


def test_generated_values_and_other_stacks_secrets_do_not_leak(watch):
    world, found = watch.world, []
    platform = Project(world.folder.parent, world.kubeconfig, world.namespace, "platform")
    platform.write('kw.export("token", kw.Password("token").value)').up()

    def note_values():
        data = world.admin(f"{world.core}/configmaps/plain")["data"]
        found.extend([data["password"], data["token"], *(data[name].splitlines()[2] for name in ("key", "ca"))])

    watch.write(GENERATED)
    watch.kw("up", "--json", word=OLD)
    note_values()
    saved = watch.home / "saved-plan.json"
    assert "(hidden)" in watch.kw("plan", "--markdown", "--out", saved, word=NEW)
    watch.kw("up", "--plan", saved, word=NEW)
    note_values()
    watch.kw("history", "2")
    watch.kw("rollback", "--yes", "--json")
    watch.kw("destroy", "--allow-data-loss")
    assert len(set(found)) == 5
    watch.assert_clean(*(spelling.decode() for text in found for spelling in spellings(text)))


IN_EVERY_HIGHLIGHT = """
from kubewright.k8s.networking import v1 as networking
from kubewright.k8s.rbac import v1 as rbac
word, short = kw.config.secret("word"), kw.config.secret("short")
lower = word.apply(str.lower)
container = {"name": "app", "image": kw.format("r.io/{}:1", lower), "args": [kw.format("--image=r.io/a:{}", short)]}
pod = {"containers": [container], "volumes": [{"name": "node", "hostPath": {"path": kw.format("/{}", word)}}]}
labels = {"app": "web"}
template = {"metadata": {"labels": labels}, "spec": pod}
spec = {"selector": {"matchLabels": labels}, "template": template}
apps.Deployment("web", metadata={"labels": {"word": word}}, spec=spec)
backend = {"service": {"name": "web", "port": {"number": 80}}}
paths = [{"path": kw.format("/{}", short), "pathType": "Prefix", "backend": backend}]
networking.Ingress("web", spec={"rules": [{"host": kw.format("{}.example.com", lower), "http": {"paths": paths}}]})
rbac.Role("web", rules=[{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"], "resourceNames": [word]}])
account = {"kind": "ServiceAccount", "name": "web", "namespace": lower}
rbac.RoleBinding("web", role_ref={"kind": "Role", "name": "web"}, subjects=[account])
core.Secret("plain", string_data={"long": "Kanarie-in-the-program", "short": "~9~"})
kw.Chart("chart", chart="./chart", values={"password": short})
annex = NAMESPACE + "-annex"
kw.Release("release", chart="./chart", values={"password": short}, namespace=annex, create_namespace=True)
"""


def test_highlights_manifests_and_policies_get_no_secret(watch):
    """The short secret is too short to be masked by its value, so it is hidden only where its field is known."""
    watch.write(IN_EVERY_HIGHLIGHT)
    watch.world.env["KUBEWRIGHT_SECRET_SHORT"] = "~7~"
    policy = ["--policy", f"sh -c 'cat >> {watch.home}/policy-input'"]
    shown = watch.kw("up", "--no-wait", "--details", *policy, word=OLD)
    assert "routes (hidden)(hidden)" in shown and "Account (hidden)/web" in shown and 'word: "(hidden)"' in shown
    watch.world.env["KUBEWRIGHT_SECRET_SHORT"] = "~8~"
    assert "(hidden) -> (hidden)" in watch.kw("plan", "--markdown", word=NEW)
    watch.world.env["KUBEWRIGHT_SECRET_WORD"] = NEW
    assert NEW in watch.world.kw("plan", "--show-secrets", *policy).stdout
    watch.kw("up", "--no-wait", word=NEW)
    del watch.world.env["KUBEWRIGHT_SECRET_SHORT"]
    watch.kw("rollback", "--yes", "--no-wait", "--details", *policy)
    watch.kw("destroy", "--json", *policy)
    assert (watch.home / "policy-input").read_text().count('"stack":') == 4
    watch.assert_clean("~7~", "~8~", "~9~", "fjl+", "kanarie", "canario")


def test_a_credential_is_kept_nowhere(watch):
    config = json.loads(watch.proxy.kubeconfig.read_text())
    token, version = config["users"][0]["user"]["token"], "client.authentication.k8s.io/v1"
    grant = watch.world.folder / "grant.json"
    grant.write_text(json.dumps({"apiVersion": version, "status": {"token": token}}))
    arguments = ["-c", "import sys; print(open(sys.argv[1]).read())", str(grant)]
    config["users"][0]["user"] = {"exec": {"apiVersion": version, "command": sys.executable, "args": arguments}}
    watch.proxy.kubeconfig.write_text(json.dumps(config))
    watch.write('kw.Release("release", chart="./chart", values={"password": "plain"})')
    watch.kw("up")
    watch.assert_clean(token, b64encode(token.encode()).decode())
