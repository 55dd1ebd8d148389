"""What `import --keep-program` takes from a stack's export."""

import msgspec

from kubewright.importer.pulumi import StackExport
from kubewright.importer.pulumi_pins import pins_of


def random(kind, name, id, **outputs):
    type = f"random:index/{kind[0].lower()}{kind[1:]}:{kind}"
    return {"urn": f"urn:pulumi:prod::shop::{type}::{name}", "type": type, "custom": True, "id": id, "outputs": outputs}


def test_random_values_are_pinned_without_their_prefix():
    resources = [
        random("RandomPet", "plain", "prime-yak", separator="-"),
        random("RandomPet", "prefixed", "web_prime_yak", separator="_", prefix="web"),
        random("RandomUuid", "uuid", "aabbccdd-eeff-0011-2233-445566778899"),
        random("RandomShuffle", "order", "-"),
    ]
    _, pins, foreign = pins_of(msgspec.convert({"deployment": {"resources": resources}}, StackExport))
    assert list(pins.values.values()) == ["prime-yak", "prime_yak", "aabbccdd-eeff-0011-2233-445566778899"]
    assert foreign == ["random:index/randomShuffle:RandomShuffle"]
