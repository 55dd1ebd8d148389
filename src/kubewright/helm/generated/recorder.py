"""The other end of helpers.tpl: follow one run of Helm, and answer its calls of random functions."""

from asyncio import Event
from base64 import b64decode
from collections import Counter
from hashlib import sha256
from random import Random, SystemRandom
from typing import NamedTuple

import msgspec
from msgspec import Struct, structs

from kubewright.graph.values import Json, Manifest, dig
from kubewright.helm.decoys import decoy_for_call
from kubewright.helm.generated.functions import DRAWN, could_return, draw
from kubewright.helm.generated.values import Generated
from kubewright.helm.rewrite import Rewriter

MESSAGES_API = "/apis/kubewright.dev/v1"


class Offers(Struct):
    """The values that calls get. Renders that share them are equal, since a newly drawn value is added."""

    by_call: dict[str, Generated] = {}
    hashes: list[Generated] = []
    """Any call with the same function and arguments may have one of these."""
    unseen_authorities: set[str] = set()
    """New authorities that no object shows. A certificate read from the cluster need not be signed by them."""
    public: set[str] = set()
    """The calls whose value is no secret, and so gets no decoy."""
    seeds: dict[str, str] = {}
    """For the calls whose new value is to be the same in every run."""
    needs_decoys: Event = msgspec.field(default_factory=Event)
    """Set as soon as a render with decoys is likely to be needed."""

    def draw(self, asked: Generated, arguments: list[Json]) -> Json:
        if not asked.is_public and asked.call not in self.public:
            self.needs_decoys.set()
        chance = Random(self.seeds[asked.call]) if asked.call in self.seeds else SystemRandom()
        return draw(asked.function, arguments, chance)

    def withdraw_authorities(self, certificates: set[str]) -> bool:
        """Have these authorities made anew, and return whether any was on offer."""
        offers = self.by_call.values()
        calls = [offer.call for offer in offers if offer.is_certificate and offer.value["Cert"] in certificates]
        for call in calls:
            del self.by_call[call]
        return bool(calls)


class _Message(Struct):
    type: str
    site: str = ""
    name: str | None = None
    position: int | None = None
    digest: str = ""
    checksum: bool = False
    text: str = ""
    function: str = ""
    arguments: list[Json] = []
    value: Json = None


class _Frame(NamedTuple):
    """An include, or one turn of a loop, that is under way."""

    site: str
    item: str | None = None
    digest: str = ""
    position: int | None = None


class _Template(Struct):
    """A template file that is being rendered."""

    name: str
    included_at: str = ""
    frames: list[_Frame] = []
    calls: Counter[str] = msgspec.field(default_factory=Counter)


class Recorder:
    def __init__(self, rewriter: Rewriter, offers: Offers, *, decoys: bool = False) -> None:
        """With `decoys`, each call gets a value other than the one on offer."""
        self._rewriter, self._offers, self._decoys = rewriter, offers, decoys
        self._templates = [_Template("")]
        self._computing: Generated | None = None
        self.values: dict[str, Generated] = {}
        """By call, in the order of the calls."""
        self.notes = ""
        self.asked_phase = False
        self.keyless_authorities: set[str] = set()
        """Authorities that were asked to sign, though only their certificate is known. Such a render is void."""

    def answer(self, path: str) -> Manifest:
        """Answer one of the two requests of a `lookup`: for the API, or for the message that is in the name."""
        if path == MESSAGES_API:
            return {"resources": [{"name": "messages", "kind": "Message", "namespaced": False}]}
        encoded = path.rpartition("/")[2].replace("_", "/")
        value = self._receive(msgspec.json.decode(b64decode(encoded), type=_Message))
        return {"apiVersion": "kubewright.dev/v1", "kind": "Message"} | ({} if value is None else {"value": value})

    def _receive(self, message: _Message) -> Json:
        template = self._templates[-1]
        match message.type:
            case "template" if len(self._templates) == 1 and not template.frames:
                self._templates = [_Template(_without_chart_name(message.name or ""))]
            case "enter" if message.checksum and "/templates/" in (message.name or ""):
                # The checksum of a template is of the values that it really has, so its calls start afresh.
                self._templates.append(_Template(_without_chart_name(message.name or ""), message.site))
            case "enter":
                template.frames.append(_Frame(message.site))
            case "tpl":
                template.frames.append(_Frame(message.site))
                return self._rewriter.rewrite(message.text)[0]
            case "iterate":
                self._leave(message.site)
                digest = message.digest if message.name is None else ""
                template.frames.append(_Frame(message.site, message.name, digest, message.position))
            case "leave":
                self._leave(message.site)
            case "call":
                return self._call(message)
            case "result" if self._computing:
                self._record(structs.replace(self._computing, value=message.value))
            case "phase":
                self.asked_phase = True
            case "notes":
                self.notes = message.text
        return None

    def _leave(self, site: str) -> None:
        """A loop that had no turn has no frame to leave."""
        template = self._templates[-1]
        if template.frames and template.frames[-1].site == site:
            template.frames.pop()
        elif not template.frames and template.included_at == site:
            self._templates.pop()

    def _call(self, message: _Message) -> Json:
        """Return the call's result, or None to have Helm compute it."""
        function, arguments = message.function, message.arguments
        asked = self._identify(message)
        if self._decoys:
            return self._decoy(asked, arguments)
        offer = self._offers.by_call.get(asked.call)
        if offer and self._fits(offer, asked, arguments):
            return self._record(structs.replace(asked, value=offer.value, edited=offer.edited))
        for kept in self._offers.hashes:
            if (kept.function, kept.arguments) == (function, asked.arguments):
                return self._record(structs.replace(asked, value=kept.value))
        if function.startswith("genSignedCert") and dig(arguments, 4, "Key") == "":
            self.keyless_authorities.add(arguments[4]["Cert"])
            return decoy_for_call(function, arguments, None)
        if (value := self._offers.draw(asked, arguments)) is not None:
            return self._record(structs.replace(asked, value=value))
        self._computing = asked
        return None

    def _identify(self, message: _Message) -> Generated:
        template = self._templates[-1]
        frames = template.frames
        way = _digest([template.name, frames, message.site])
        repeats = template.calls[way]
        template.calls[way] += 1
        if repeats and (first := self.values.get(f"{way}/0")):
            first.positional = True
        return Generated(
            f"{way}/{repeats}",
            message.function,
            None,
            _digest(message.arguments),
            items=tuple(frame.item for frame in frames if frame.item is not None),
            unnamed=any(frame.digest for frame in frames),
            positional=repeats > 0 or any(frame.position is not None for frame in frames),
        )

    def _fits(self, offer: Generated, asked: Generated, arguments: list[Json]) -> bool:
        if offer.function != asked.function:
            # A chart may come to draw its password with another function.
            return _draws_text(offer) and _draws_text(asked)
        if offer.arguments == asked.arguments or (offer.edited and asked.function in DRAWN):
            return True
        is_signed = asked.function.startswith("genSignedCert")
        if is_signed and offer.arguments is None and dig(arguments, 4, "Cert") in self._offers.unseen_authorities:
            arguments = [*arguments[:4], None, *arguments[5:]]
        return could_return(asked.function, arguments, offer.value)

    def _record(self, value: Generated) -> Json:
        self.values.setdefault(value.call, value)
        self._offers.by_call[value.call] = value
        return value.value

    def _decoy(self, asked: Generated, arguments: list[Json]) -> Json:
        """The real render may be running beside this one, and must get the value that the decoy differs from."""
        offers = self._offers.by_call
        is_drawn_alone = asked.function in DRAWN and asked.function != "shuffle"
        if is_drawn_alone and asked.call not in offers:
            asked.value = self._offers.draw(asked, arguments)
            if asked.value is None:
                return None
            offers[asked.call] = asked
        real = offers.get(asked.call)
        if real and asked.call in self._offers.public:
            return real.value
        return decoy_for_call(asked.function, arguments, real.value if real else None)


def _draws_text(value: Generated) -> bool:
    return value.function in DRAWN and value.function not in ("randInt", "now")


def _without_chart_name(template: str) -> str:
    return template.partition("/")[2]


def _digest(value: Json) -> str:
    return sha256(msgspec.json.encode(value)).hexdigest()[:24]
