"""Pulumi's random resources and its StackReference, with the inputs and outputs of pulumi-random's schema."""

import base64
import re
from hashlib import sha256

import bcrypt
import pytest
from support.lasting import actions, losses
from support.yaml_programs import write_program

from kubewright import testing
from kubewright.api import KubewrightError
from kubewright.hosts.yaml.pet_names import words_of

RANDOM = """
    resources:
      db:
        type: random:RandomPassword
        properties: {length: 12, lower: false, minNumeric: 3, minSpecial: 4, overrideSpecial: "_%", keepers: {at: 1}}
      word:
        type: random:index/randomString:RandomString
        properties: {length: 40, special: false, upper: false, number: false}
      tag:
        type: random:index:RandomId
        properties: {byteLength: 5, prefix: web-}
      login:
        type: kubernetes:core/v1:Secret
        properties:
          metadata: {name: "${tag.hex}"}
          stringData: {password: "${db.result}", hash: "${db.bcryptHash}"}
    outputs:
      password: ${db.result}
      hash: ${db.bcryptHash}
      word: ${word.result}
      inputs: ["${db.length}", "${db.upper}", "${db.minUpper}", "${word.numeric}", "${db.keepers.at}"]
      tag: ["${tag.hex}", "${tag.dec}", "${tag.b64Std}", "${tag.b64Url}", "${tag.id}"]
"""


def write(project, body):
    write_program(project.folder, body, project.name)
    return project.stack(namespace=project.namespace)


def test_the_random_resources_last_and_have_their_outputs(project):
    stack = write(project, RANDOM)
    outputs = stack.up().outputs
    assert (outputs["password"], outputs["hash"], outputs["inputs"]) == (
        "(hidden)",
        "(hidden)",
        [12, True, 0, False, 1],
    )
    assert re.fullmatch("[a-z]{40}", outputs["word"])
    data = bytes.fromhex(outputs["tag"][0].removeprefix("web-"))
    short = base64.urlsafe_b64encode(data).decode().rstrip("=")
    spellings = [data.hex(), int.from_bytes(data), base64.b64encode(data).decode(), short]
    assert len(data) == 5 and outputs["tag"] == [*(f"web-{text}" for text in spellings), short]
    login = project.secret(outputs["tag"][0])
    assert re.fullmatch(r"(?=(.*\d){3})(?=(.*[_%]){4})[A-Z\d_%]{12}", login["password"])
    assert bcrypt.checkpw(login["password"].encode(), login["hash"].encode())
    assert not stack.plan().changes

    plan = write(project, RANDOM.replace("at: 1", "at: 2")).plan()
    assert actions(plan)["Password/db"] == "replace" and not losses(plan)
    assert losses(write(project, RANDOM.replace("lower: false", "lower: true")).plan())
    options = "options: {ignoreChanges: [lower], aliases: ['urn:pulumi:dev::shop::random:index:RandomPassword::db']}"
    moved = RANDOM.replace("lower: false", "lower: true").replace(
        "db:\n", f"db:\n        name: main\n        {options}\n"
    )
    assert actions(write(project, moved).plan()) == {"Password/main": "create", "Password/db": "forget"}


def test_pets_and_uuids_have_pulumis_form(tmp_path):
    program = """
        resources:
          plain: {type: "random:RandomPet"}
          long: {type: "random:RandomPet", properties: {length: 3, prefix: web, separator: _}}
          uuid: {type: "random:RandomUuid"}
        outputs: {all: "${plain.id} ${long.id} ${uuid.result} ${plain.length}"}
    """
    outputs = testing.render(write_program(tmp_path, program)).outputs
    assert re.fullmatch(r"[a-z]+-[a-z]+ web(_[a-z]+){3} [0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12} 2", outputs["all"])


def test_the_digits_of_a_pet_stand_for_the_same_words_in_every_version():
    names = " ".join(word for number in range(100) for word in words_of(f"{number:02}" * 2))
    assert sha256(names.encode()).hexdigest()[:12] == "5d7d7d01f855"


def test_import_gives_the_value_and_a_reference_takes_pulumis_names(project):
    platform = """
        resources:
          db: {type: "random:RandomPassword", properties: {length: 9}, options: {import: open-sesame}}
          tag: {type: "random:RandomId", properties: {byteLength: 4}, options: {import: "web-,p-9hUg"}}
          pet: {type: "random:RandomPet", properties: {prefix: web}, options: {import: prime-yak}}
          uuid: {type: "random:RandomUuid", options: {import: aabbccdd-eeff-0011-2233-445566778899}}
        outputs: {password: "${db.result}", tag: "${tag.hex} ${pet.id} ${uuid.id}"}
    """
    write(project.sibling("platform"), platform).up()
    app = """
        resources:
          base: {type: "pulumi:pulumi:StackReference", properties: {name: "acme/platform/${pulumi.stack}"}}
          web: {type: "kubernetes:core/v1:ConfigMap", properties: {data: "${base.outputs}"}}
        outputs:
          tag: ${base.outputs["tag"]}
          password: ${base.outputs.password}
          names: ${base.secretOutputNames}
    """
    tag = "a7ef6152 web-prime-yak aabbccdd-eeff-0011-2233-445566778899"
    assert write(project, app).up().outputs == {"tag": tag, "password": "(hidden)", "names": ["password"]}
    assert project.config_map("web") == {"password": "open-sesame", "tag": tag}


def test_a_short_name_is_a_stack_of_the_same_project(tmp_path):
    program = """
        resources:
          prod: {type: "pulumi:pulumi:StackReference"}
          dev: {type: "pulumi:pulumi:StackReference", properties: {name: acme/dev}}
        outputs: {both: "${prod.outputs.at} ${dev.outputs.at}"}
    """
    stacks = {"shop/prod": {"at": 1}, "shop/dev": {"at": 2}}
    assert testing.render(write_program(tmp_path, program), stacks=stacks).outputs == {"both": "1 2"}


@pytest.mark.parametrize(
    ("resource", "output", "message"),
    [
        ("type: 'random:RandomPassword'", "result", "the property length is missing"),
        ("type: 'random:RandomString', properties: {length: 4, specials: true}", "result", "Did you mean special"),
        ("type: 'random:RandomString', properties: {length: 4, special: 'no'}", "result", "takes true or false"),
        ("type: 'random:RandomString', properties: {length: 4, minUpper: 5}", "result", "add up to 5"),
        ("type: 'random:RandomId', properties: {byteLength: 0}", "hex", "at least 1"),
        ("type: 'random:RandomId', properties: {byteLength: 4}", "result", "has no output 'result'"),
        ("type: 'random:RandomPet', properties: {length: 0}", "id", "at least 1"),
        ("type: 'random:RandomShuffle'", "id", "random:RandomShuffle is not supported"),
        ("type: 'kubewright:Password', properties: {lenght: 4}", "value", "Did you mean length"),
        ("type: 'pulumi:pulumi:StackReference', properties: {name: a/b/c/d}", "name", "ORGANIZATION/PROJECT/STACK"),
    ],
)
def test_a_mistake_names_its_line(tmp_path, resource, output, message):
    program = f"resources: {{it: {{{resource}}}}}\noutputs: {{it: '${{it.{output}}}'}}"
    with pytest.raises(KubewrightError, match=rf"(?s)kubewright.yaml:[34]: .*{message}"):
        testing.render(write_program(tmp_path, program))
