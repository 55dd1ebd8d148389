"""Telling generated values from real changes, as pure rules."""

import random
import string
from base64 import b64encode
from datetime import UTC, datetime, timedelta
from uuid import UUID

import bcrypt
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from kubewright.helm.generated.keeping import keep, keep_markers, split_markers
from kubewright.helm.generated.spots import contents, find_spots

chance = random.Random(4)
KINDS_OF_VALUE = {
    "letters": lambda: "".join(chance.choices(string.ascii_letters + string.digits, k=16)),
    "hex": lambda: chance.randbytes(32).hex(),
    "uuid": lambda: str(UUID(bytes=chance.randbytes(16))),
    "base64": lambda: "A" + b64encode(chance.randbytes(24)).decode()[1:-1] + chance.choice(string.ascii_letters),
}


def holder(kind, name="x", **data):
    if kind == "Secret":
        data = {key: b64encode(text.encode()).decode() for key, text in data.items()}
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, "data": data}


def workload(annotations=None, **container):
    template = {"metadata": {"annotations": annotations or {}}, "spec": {"containers": [{"name": "main", **container}]}}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": {"template": template}}


def settle(render, earlier, given=None):
    """`render` is called twice, as Helm is."""
    objects = render()
    markers, spots = split_markers(objects, find_spots(objects, render()))
    return keep_markers(keep(objects, spots, earlier, given)[0], markers, earlier)[0]


@pytest.mark.parametrize("draw", KINDS_OF_VALUE.values(), ids=KINDS_OF_VALUE)
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("%s", "%s"),
        ("token: %s\nlevel: info\n", "token: %s\nlevel: debug\n"),
        ("level: info\ntoken: %s", "level: info\ntoken: %s\nport: 80"),
        ("token: %s\nport: 80\nhost: a", "token: %s"),
        ("postgres://app:%s@old-host/db", "postgres://app:%s@new-host:5433/db2"),
        ('{"user":"ann","key":"%s","n":1}', '{"user":"bob","key":"%s","n":2}'),
        ("[a]\npassword = %s\n", "[first]\nname = x\n\n[a]\npassword = %s\n"),
    ],
)
def test_a_real_change_arrives_beside_a_value_that_stays(draw, before, after):
    for _ in range(20):
        old = draw()
        [settled] = settle(lambda: [holder("Secret", text=after % draw())], [holder("Secret", text=before % old)])
        assert contents(settled) == {"text": after % old}


def test_several_values_in_one_text_each_keep_their_own():
    draw, form = KINDS_OF_VALUE["letters"], "users:\n- name: ann\n  key: %s\n- name: bob\n  key: %s\nlevel: %s\n"
    ann, bob = draw(), draw()
    [settled] = settle(
        lambda: [holder("ConfigMap", f=form % (draw(), draw(), 2))], [holder("ConfigMap", f=form % (ann, bob, 1))]
    )
    assert settled["data"]["f"] == form % (ann, bob, 2)


def test_a_new_value_is_not_filled_with_text_that_happened_to_stand_there():
    draw = KINDS_OF_VALUE["letters"]
    [settled] = settle(lambda: [holder("ConfigMap", f=f"token: {draw()}")], [holder("ConfigMap", f="level: info")])
    assert len(settled["data"]["f"]) == len("token: ") + 16


def test_a_value_follows_its_argument_and_variable_when_they_move():
    draw = KINDS_OF_VALUE["letters"]
    earlier = workload(args=["--key", "0123456789abcdef"], env=[{"name": "KEY", "value": "old"}])

    def render():
        return [
            workload(
                args=["--verbose", "--key", draw()], env=[{"name": "A", "value": "1"}, {"name": "KEY", "value": draw()}]
            )
        ]

    expected = workload(
        args=["--verbose", "--key", "0123456789abcdef"],
        env=[{"name": "A", "value": "1"}, {"name": "KEY", "value": "old"}],
    )
    assert settle(render, [earlier]) == [expected]


def test_a_new_object_gets_the_value_that_its_secret_keeps():
    def render():
        password = KINDS_OF_VALUE["letters"]()
        return [
            holder("ConfigMap", url=f"db://u:{password}@db", coded=b64encode(password.encode()).decode()),
            holder("Secret", p=password),
        ]

    added, _ = settle(render, [None, holder("Secret", p="kept")])
    assert added["data"] == {"url": "db://u:kept@db", "coded": "a2VwdA=="}


def test_the_order_of_a_maps_keys_is_not_a_generated_value():
    orders = iter(["a,b,c", "c,a,b"])
    [settled] = settle(lambda: [holder("ConfigMap", keys=next(orders))], [holder("ConfigMap", keys="b,a")])
    assert settled["data"]["keys"] == "a,b,c"


@pytest.mark.parametrize(("changed", "rolls"), [("used", True), ("other", False), (None, False)])
def test_a_checksum_moves_only_with_what_the_pods_use(changed, rolls):
    def objects(checksum, edited):
        maps = [holder("ConfigMap", name, level="debug" if name == edited else "info") for name in ("used", "other")]
        return [workload({"checksum/config": checksum}, envFrom=[{"configMapRef": {"name": "used"}}]), *maps]

    earlier = objects("0" * 64, None)
    settled = settle(lambda: objects(KINDS_OF_VALUE["hex"](), changed), earlier)
    assert (settled[0] != earlier[0]) == rolls


@pytest.mark.parametrize("password", ["first", "second"])
def test_a_salted_hash_stays_only_while_its_password_does(password):
    def render(text):
        return [holder("Secret", htpasswd="admin:" + bcrypt.hashpw(text.encode(), bcrypt.gensalt(4)).decode())]

    earlier = render("first")
    settled = settle(lambda: render(password), earlier, {"auth": {"password": password}})
    assert bcrypt.checkpw(password.encode(), contents(settled[0])["htpasswd"].removeprefix("admin:").encode())
    assert (settled == earlier) == (password == "first")


def issue(name, issuer=None, age=0):
    """A certificate of a hundred days and its key."""
    key, start = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC) - timedelta(days=age)
    subject = x509.Name.from_rfc4514_string("CN=leaf" if issuer else f"CN={name}")
    builder = x509.CertificateBuilder(
        issuer[0].subject if issuer else subject, subject, key.public_key(), 1, start, start + timedelta(days=100)
    ).add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), critical=False)
    return builder.sign(issuer[1] if issuer else key, hashes.SHA256()), key


def tls(names=("web",), authority=None, age=0):
    """The authority's certificate and a password, then a Secret for each name."""
    authority, pem = authority or issue("ca"), serialization.Encoding.PEM
    objects = [
        holder(
            "ConfigMap", bundle=b64encode(authority[0].public_bytes(pem)).decode(), password=KINDS_OF_VALUE["letters"]()
        )
    ]
    for certificate, key in (issue(name, authority, age) for name in names):
        private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        objects.append(holder("Secret", crt=certificate.public_bytes(pem).decode(), key=private.decode()))
    return objects


def test_certificates_that_still_fit_all_stay():
    earlier = tls()
    assert settle(tls, earlier) == earlier


@pytest.mark.parametrize(
    ("earlier", "names"),
    [
        pytest.param(tls(), ["api"], id="another name"),
        pytest.param([*tls(), None], ["web", "api"], id="one more to sign"),
        pytest.param(tls(age=95), ["web"], id="nearly expired"),
        pytest.param([tls()[0], tls()[1]], ["web"], id="half applied"),
        pytest.param([tls()[0], None], ["web"], id="its Secret is gone"),
    ],
)
def test_certificates_are_otherwise_made_anew_together(earlier, names):
    renders = [tls(names), tls(names)]
    settled = settle(iter(renders).__next__, earlier)
    assert settled[1:] == renders[0][1:]
    assert settled[0]["data"] == {"bundle": renders[0][0]["data"]["bundle"], "password": earlier[0]["data"]["password"]}


@pytest.mark.parametrize("same_authority", [True, False])
def test_a_certificate_follows_the_users_own_authority(same_authority):
    old = issue("ca")
    earlier, authority = tls(authority=old), old if same_authority else issue("ca")
    assert (settle(lambda: tls(authority=authority), earlier)[1] == earlier[1]) == same_authority
