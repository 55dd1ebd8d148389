"""Generated charts under generated edits. KUBEWRIGHT_CHART_SEEDS=50 tries more of them."""

import hashlib
import json
import os
import re
from base64 import b64decode, b64encode
from random import Random

import bcrypt
import pytest
import yaml
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

SEEDS, EDITS = range(int(os.environ.get("KUBEWRIGHT_CHART_SEEDS", "2"))), 4
NAMES = ["admin", "ann", "bob", "guest", "reports", "web"]
AES_KEY = "k" * 32

DRAWS = ["randAlphaNum 16", "20 | randAlpha | lower", "uuidv4", 'include "draw" $', "tpl $.Values.recipe $"]
LOOPS = [
    "range $user := .Values.users",
    "range $user, $_ := .Values.byName",
    "range .Values.accounts }}{{ $user := .name",
]


def unbase(text):
    return b64decode(text).decode()


def basic_auths(text):
    return dict(unbase(entry["auth"]).split(":") for entry in json.loads(text)["auths"])


# How a chart lays out `$all`, a list of dicts of a user and a password, and how to read that.
LAYOUTS = [
    (
        '{{ range $all }}"{{ .user }}" "{{ .password }}"\n{{ end }}',
        lambda text: dict(re.findall('"(.*)" "(.*)"', text)),
    ),
    ("{{ toJson $all }}", lambda text: {entry["user"]: entry["password"] for entry in json.loads(text)}),
    ("{{ toYaml $all }}", lambda text: {entry["user"]: entry["password"] for entry in yaml.safe_load(text)}),
    (
        "{{ range $all }}db://{{ .user }}:{{ urlquery .password }}@{{ $.Values.host }} {{ end }}",
        lambda text: dict(re.findall(r"db://(\w+):(\S+)@", text)),
    ),
    (
        '{"auths":[{{ range $i, $e := $all }}{{ if $i }},{{ end }}'
        '{"auth":"{{ printf "%s:%s" $e.user $e.password | b64enc }}"}{{ end }}]}',
        basic_auths,
    ),
]


def decrypt(text):
    data = b64decode(text)
    padded = Cipher(algorithms.AES(AES_KEY.encode()), modes.CBC(data[:16])).decryptor().update(data[16:])
    return padded[: -padded[-1]].decode()


# What a chart derives from a text, and how to check the result against that text.
DERIVATIONS = [
    ("sha256sum", lambda source, text: text == hashlib.sha256(source.encode()).hexdigest()),
    ("b64enc | b64enc", lambda source, text: unbase(unbase(text)) == source),
    ("bcrypt", lambda source, text: bcrypt.checkpw(source.encode(), text.encode())),
    (f'encryptAES "{AES_KEY}"', lambda source, text: decrypt(text) == source),
    ("toJson", lambda source, text: json.loads(text) == source),
]

ACCOUNTS = """\
{{- define "layout%(number)s" }}{{ $all := .all }}%(layout)s{{ end }}
{{- $all := list }}
{{- %(loop)s }}
{{- $all = append $all (dict "user" $user "password" (%(draw)s)) }}
{{- end }}
apiVersion: v1
kind: Secret
metadata: {name: accounts%(number)s}
stringData:
  all: {{ include "layout%(number)s" (dict "all" $all "Values" .Values) | quote }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: derived%(number)s}
data:
  host: {{ .Values.host }}
  token: {{ .Values.token | %(derivation)s | quote }}
  {{- range $all }}
  user.{{ .user }}: {{ .password | %(derivation)s | quote }}
  {{- end }}
"""
CERTIFICATES = """\
{{- $ca := genCAWithKey "ca" 365 (genPrivateKey "ecdsa") }}
{{- range .Values.users }}
{{- $leaf := genSignedCertWithKey . nil (list $.Values.host) 365 $ca (genPrivateKey "ecdsa") }}
---
apiVersion: v1
kind: Secret
metadata: {name: tls-{{ . }} }
data: {ca: {{ b64enc $ca.Cert }}, crt: {{ b64enc $leaf.Cert }}, key: {{ b64enc $leaf.Key }} }
{{- end }}
"""
PROGRAM = """
config:
  token: {type: string, secret: true}
resources:
  app:
    type: kubernetes:helm.sh/v4:Chart
    properties: {chart: ./chart, valueYamlFiles: [values.json], values: {token: "${token}"}}
  derived: {type: "kubernetes:core/v1:ConfigMap", get: {id: derived0, from: "${app}"}}
outputs:
  data: ${derived.data}
"""


class Scenario:
    def __init__(self, site, seed):
        self.site, self.chance = site, Random(seed)
        self.users, self.host, self.token, self.role = self.chance.sample(NAMES, 2), "host0", "CANARY it's&0", 0
        self.blocks = list(zip(self.chance.sample(LAYOUTS, 3), self.chance.sample(DERIVATIONS, 3), strict=True))
        self.owners = {}
        """The value that each owner has had."""
        self.hidden, self.outputs = set(), []
        files = {"_h.tpl": '{{ define "draw" }}{{ randAlphaNum 12 }}{{ end }}', "tls.yaml": CERTIFICATES}
        for number, ((layout, _), (derivation, _)) in enumerate(self.blocks):
            parts = {"loop": self.chance.choice(LOOPS), "draw": self.chance.choice(DRAWS), "derivation": derivation}
            files[f"accounts{number}.yaml"] = ACCOUNTS % (parts | {"number": number, "layout": layout})
        site.chart(files)
        site.program(PROGRAM)

    def edit(self, step):
        edits = [self.add, self.remove, self.reorder, self.rotate_by_hand, self.move, self.rotate_token, self.promote]
        for edit in self.chance.sample(edits, 3):
            edit(step)

    def add(self, _):
        if others := [name for name in NAMES if name not in self.users]:
            self.users.insert(self.chance.randrange(len(self.users) + 1), self.chance.choice(others))

    def remove(self, _):
        if len(self.users) > 1:
            self.users.remove(self.chance.choice(self.users))

    def reorder(self, _):
        self.users.reverse()

    def move(self, step):
        self.host = f"host{step}"

    def promote(self, step):
        self.role = step

    def rotate_token(self, step):
        self.token = f"CANARY it's&{step}"

    def rotate_by_hand(self, step):
        number = self.chance.randrange(len(self.blocks))
        text = self.site.secret(f"accounts{number}")["all"]
        user, old = self.chance.choice(sorted(self.blocks[number][0][1](text).items()))
        new = self.owners[number, user] = f"by-hand-{step}"
        auths = (b64encode(f"{user}:{password}".encode()).decode() for password in (old, new))
        patch = {"stringData": {"all": text.replace(old, new).replace(*auths)}}
        self.site.kubectl("patch", "secret", f"accounts{number}", "--patch-file=/dev/stdin", input=patch)

    def run(self, *command):
        result = self.site.kw(*command, env={"KUBEWRIGHT_SECRET_TOKEN": self.token})
        self.outputs += [result.stdout, result.stderr]
        return result

    def up(self):
        values = {"users": self.users, "host": self.host, "recipe": "{{ randAlpha 14 }}"}
        values["byName"] = {user: {"role": self.role} for user in self.users}
        values["accounts"] = [{"name": user, "role": self.role} for user in self.users]
        (self.site.folder / "values.json").write_text(json.dumps(values))
        self.run("up", "--yes")
        assert self.run("plan", "--json").json["changes"] == []
        listed = json.loads(self.site.kubectl("get", "secrets,configmaps", "-o", "json"))["items"]
        live = {found["metadata"]["name"]: found.get("data") for found in listed}
        self.check_passwords(live)
        self.check_certificates(live)
        assert len(set(self.owners.values())) == len(self.owners), "two owners have had the same value"

    def has(self, owner, value):
        assert self.owners.setdefault(owner, value) == value, owner

    def check_passwords(self, live):
        for number, ((_, read), (_, agrees)) in enumerate(self.blocks):
            passwords, derived = read(unbase(live[f"accounts{number}"]["all"])), live[f"derived{number}"]
            assert (sorted(passwords), derived["host"]) == (sorted(self.users), self.host)
            assert agrees(self.token, derived["token"])
            self.hidden |= {*passwords.values(), *(text for name, text in derived.items() if name != "host")}
            for user, password in passwords.items():
                self.has((number, user), password)
                assert agrees(password, derived[f"user.{user}"])

    def check_certificates(self, live):
        assert sorted(name[4:] for name in live if name.startswith("tls-")) == sorted(self.users)
        for user in self.users:
            data = {name: b64decode(text) for name, text in live[f"tls-{user}"].items()}
            leaf = x509.load_pem_x509_certificate(data["crt"])
            leaf.verify_directly_issued_by(x509.load_pem_x509_certificate(data["ca"]))
            assert leaf.public_key() == serialization.load_pem_private_key(data["key"], None).public_key()
            names = leaf.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
            assert (leaf.subject.rfc4514_string(), [name.value for name in names]) == (f"CN={user}", [self.host])
            self.has("authority", data["ca"])
            self.has(("key", user), data["key"])
            self.has(("certificate", user, self.host), data["crt"])


@pytest.mark.parametrize("seed", SEEDS)
def test_values_stay_with_their_owners_edits_arrive_and_nothing_leaks(site, seed):
    scenario = Scenario(site, seed)
    scenario.up()
    for step in range(1, EDITS + 1):
        scenario.edit(step)
        scenario.up()
    scenario.rotate_token(EDITS + 1)
    for command in (["plan", "--markdown"], ["plan", "--json"], ["render"], ["state export"]):
        scenario.run(*command)
    printed = "\n".join(scenario.outputs)
    assert [text for text in ("CANARY", *scenario.hidden) if text in printed] == []
