"""A kopf operator that runs in a Pod: it serves Greetings, holds them with a finalizer, and has two webhooks."""

import kopf


@kopf.on.startup()
def serve_webhooks(settings, **_):
    settings.admission.server = kopf.WebhookServer(
        addr="0.0.0.0", port=8443, certfile="/operator/tls.crt", pkeyfile="/operator/tls.key"
    )


@kopf.on.validate("greetings", id="validate")
def validate(spec, **_):
    if not spec.get("text"):
        raise kopf.AdmissionError("a greeting needs a text")


@kopf.on.mutate("v1", "pods", id="inject")
def inject(patch, **_):
    patch.metadata.labels["greeted"] = "yes"


@kopf.on.create("greetings")
@kopf.on.update("greetings", field="spec")
def greet(spec, meta, patch, **_):
    patch.status["said"] = spec["text"]
    patch.status["conditions"] = [{"type": "Ready", "status": "True", "observedGeneration": meta["generation"]}]


@kopf.on.delete("greetings")
def say_goodbye(name, **_):
    """Having this handler makes kopf add its finalizer."""
    print(f"goodbye, {name}")
