"""Maps Pulumi's random resources onto Password, and its names of stacks onto a StackReference's inputs."""

import base64
import string
from functools import partial
from uuid import UUID

from kubewright.graph.errors import KubewrightError, Source, did_you_mean
from kubewright.graph.values import Call, Json, Manifest, Path, Ref, Secret, Value
from kubewright.hosts.yaml import pet_names
from kubewright.hosts.yaml.evaluation import call, get_path

_SPECIAL = "!@#$%&*()-_=+[]{}<>:?"
_CLASSES = {"upper": string.ascii_uppercase, "lower": string.ascii_lowercase, "numeric": string.digits}
_SWITCHES = (*_CLASSES, "special")
_MINIMUMS = {name: f"min{name.capitalize()}" for name in _SWITCHES}
_TEXT_INPUTS = {
    "length": ("length",),
    **dict.fromkeys((*_SWITCHES, "number"), ("alphabet",)),
    **dict.fromkeys(_MINIMUMS.values(), ("minimums",)),
    "overrideSpecial": ("alphabet", "minimums"),
    "keepers": ("rotation",),
}
RANDOM_INPUTS: dict[str, dict[str, tuple[str, ...]]] = {
    "RandomPassword": _TEXT_INPUTS,
    "RandomString": _TEXT_INPUTS,
    "RandomId": {"byteLength": ("length",), "prefix": (), "keepers": ("rotation",)},
    "RandomPet": {"length": ("length",), "prefix": (), "separator": (), "keepers": ("rotation",)},
    "RandomUuid": {"keepers": ("rotation",)},
}
"""For each type, its properties with the inputs of Password that they decide."""
RANDOM_RESULTS = {
    "RandomPassword": ("result", "bcryptHash"),
    "RandomString": ("result",),
    "RandomId": ("hex", "dec", "b64Std", "b64Url"),
    "RandomPet": ("id",),
    "RandomUuid": ("result",),
}
"""For each type, the outputs that hold its value."""
_HEX = "0123456789abcdef"
_PET_DEFAULTS = {"length": 2, "separator": "-", "prefix": None}
_DEFAULTS = dict.fromkeys((*_SWITCHES, "number"), True) | dict.fromkeys(_MINIMUMS.values(), 0)
_BCRYPT_BYTES = 72
_TO_BCRYPT_ALPHABET = bytes.maketrans(
    f"{string.ascii_uppercase}{string.ascii_lowercase}{string.digits}+/".encode(),
    f"./{string.ascii_uppercase}{string.ascii_lowercase}{string.digits}".encode(),
)


def password_inputs(kind: str, properties: dict[str, Value], imported: Value, source: Source) -> Manifest:
    """`imported` is the `import` option, which for these types is the value itself."""
    derive = partial(call, subject=kind, source=source)
    inputs = {"secret": kind == "RandomPassword", "rotation": properties.get("keepers")}
    if kind == "RandomUuid":
        initial = derive(_hex_of_uuid, [imported]) if imported else None
        return inputs | {"length": 32, "alphabet": _HEX, "initial": initial}
    if kind == "RandomPet":
        length = derive(_pet_digits, [_pet_settings(properties)["length"]])
        return inputs | {"length": length, "alphabet": string.digits, "initial": imported}
    size = "byteLength" if kind == "RandomId" else "length"
    if properties.get(size) is None:
        raise KubewrightError(f"the property {size} is missing")
    if kind == "RandomId":
        initial = derive(_hex_of_id, [imported]) if imported else None
        length = derive(_hex_digits, [properties[size]])
        return inputs | {"length": length, "alphabet": _HEX, "initial": initial}
    form = {name: value for name, value in properties.items() if name not in ("length", "keepers")}
    return inputs | {
        "length": properties[size],
        "alphabet": derive(_alphabet, [form]),
        "minimums": derive(_minimums, [form]),
        "initial": imported,
    }


def ignored_inputs(kind: str, ignored_properties: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for ignored in ignored_properties for name in RANDOM_INPUTS[kind].get(ignored, ())))


def _setting(form: Manifest, name: str) -> Json:
    """`number` is the former name of `numeric`."""
    names = ("numeric", "number") if name in ("numeric", "number") else (name,)
    default = _DEFAULTS.get(name, "")
    value = next((form[spelling] for spelling in names if form.get(spelling) is not None), default)
    if type(value) is not type(default):
        raise KubewrightError(f"{name} takes {({bool: 'true or false', int: 'a number', str: 'text'})[type(default)]}")
    return value


def _characters(form: Manifest) -> dict[str, str]:
    return _CLASSES | {"special": _setting(form, "overrideSpecial") or _SPECIAL}


def _alphabet(form: Manifest) -> str:
    return "".join(characters for name, characters in _characters(form).items() if _setting(form, name))


def _minimums(form: Manifest) -> dict[str, int]:
    counts = ((characters, _setting(form, _MINIMUMS[name])) for name, characters in _characters(form).items())
    return {characters: count for characters, count in counts if count}


def _hex_digits(byte_length: Json) -> int:
    if type(byte_length) is not int or byte_length < 1:
        raise KubewrightError("byteLength takes a number of at least 1")
    return 2 * byte_length


def _hex_of_id(imported: Json) -> str:
    try:
        return base64.b64decode(str(imported).rpartition(",")[2] + "==", "-_").hex()
    except ValueError:
        raise KubewrightError("import takes the id, which is URL-safe base64") from None


def _hex_of_uuid(imported: Json) -> str:
    try:
        return UUID(str(imported)).hex
    except ValueError:
        raise KubewrightError("import takes the UUID") from None


def _pet_settings(properties: dict[str, Value]) -> dict[str, Value]:
    return _PET_DEFAULTS | {name: properties[name] for name in _PET_DEFAULTS if properties.get(name) is not None}


def _pet_digits(words: Json) -> int:
    if type(words) is not int or words < 1:
        raise KubewrightError("length takes a number of at least 1")
    return pet_names.DIGITS_PER_WORD * words


def random_output(kind: str, node: int, properties: dict[str, Value], path: Path) -> Value:
    """What `${resource.path}` stands for."""
    value, name = Ref(node, ("value",)), str(path[0])
    outputs: dict[str, Value]
    if kind == "RandomId":
        prefix = properties.get("prefix")
        outputs = {form: Call(partial(_spell_id, form), (value, prefix)) for form in ("hex", "dec", "b64Std", "b64Url")}
        outputs["id"] = Call(partial(_spell_id, "b64Url"), (value, ""))
    elif kind == "RandomPet":
        outputs = _pet_settings(properties)
        outputs["id"] = Call(_spell_pet, (value, outputs["prefix"], outputs["separator"]))
    elif kind == "RandomUuid":
        outputs = dict.fromkeys(("id", "result"), Call(lambda digits: str(UUID(digits)), (value,)))
    else:
        form = {name: properties.get(name) for name in _DEFAULTS}
        outputs = {name: Call(_setting, (form, name)) for name in _DEFAULTS} | {"result": value, "id": value}
    if kind == "RandomPassword":
        outputs |= {"id": "none", "bcryptHash": Secret(Call(_bcrypt, (value, Ref(node, ("id",)))))}
    outputs = {name: properties.get(name) for name in RANDOM_INPUTS[kind]} | outputs
    if name not in outputs:
        raise KubewrightError(f"has no output {name!r}", remedy=did_you_mean(name, outputs) or _usual_output(kind))
    return get_path(outputs[name], path[1:])


def _usual_output(kind: str) -> str:
    return f"Its value is {' or '.join(f'`{name}`' for name in RANDOM_RESULTS[kind])}."


def _spell_pet(value: str, prefix: Json, separator: Json) -> str:
    return str(separator).join([*([str(prefix)] if prefix else []), *pet_names.words_of(value)])


def _spell_id(form: str, digits: str, prefix: Json) -> str:
    data = bytes.fromhex(digits)
    spellings = {
        "hex": digits,
        "dec": str(int.from_bytes(data)),
        "b64Std": base64.b64encode(data).decode(),
        "b64Url": base64.urlsafe_b64encode(data).decode().rstrip("="),
    }
    return f"{'' if prefix is None else prefix}{spellings[form]}"


def _bcrypt(password: str, value_id: str) -> str:
    """The value's id is 16 random bytes. As the salt, it makes the hash last as long as the password."""
    import bcrypt

    salt = base64.b64encode(bytes.fromhex(value_id)).rstrip(b"=").translate(_TO_BCRYPT_ALPHABET)
    return bcrypt.hashpw(password.encode()[:_BCRYPT_BYTES], b"$2a$10$" + salt).decode()


def former_names(aliases: Value) -> list[Value]:
    """An alias is a URN, which ends with the name, or a mapping that may have one."""
    given = aliases if isinstance(aliases, list) else [aliases]
    names = (alias.get("name") or alias.get("urn") if isinstance(alias, dict) else alias for alias in given)
    return [name.rpartition("::")[2] if isinstance(name, str) else name for name in names if name]


def reference_inputs(properties: dict[str, Value], name: str, project: str, source: Source) -> Manifest:
    """The other properties are kubewright's own, and say where the stack is."""
    inputs = dict(properties)
    parts = call(_project_and_stack, [inputs.pop("name", name), project], "name", source)
    return {"project": get_path(parts, (0,)), "stack": get_path(parts, (1,))} | inputs


def _project_and_stack(name: Json, own_project: str) -> list[str]:
    """As in Pulumi, the first of two or three parts is the organization, which means nothing here."""
    match str(name).split("/"):
        case [stack] | [_, stack]:
            return [own_project, stack]
        case [_, project, stack]:
            return [project, stack]
    raise KubewrightError("takes ORGANIZATION/PROJECT/STACK, or the name of another stack of this project")
