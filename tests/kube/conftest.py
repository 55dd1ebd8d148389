import json

import pytest
from support.proxy import proxy  # noqa: F401

from kubewright.kube import session
from kubewright.manifest.documents import read_yaml


@pytest.fixture
def pauses(monkeypatch):
    """Retries do not really wait: the pauses that they ask for are listed here, and move a clock of their own."""
    asked = []
    real = session.retry_delay
    monkeypatch.setattr(session, "retry_delay", lambda *args: asked.append(real(*args)) or 0)
    monkeypatch.setattr(session, "monotonic", lambda: 1 + sum(asked))
    return asked


@pytest.fixture
def edited(kubeconfig, tmp_path):
    """Writes a kubeconfig with other settings for the cluster (None removes one) or another user."""

    def write(base=kubeconfig, *, user=None, cluster=None):
        config = read_yaml(base.read_bytes(), str(base))
        config["clusters"][0]["cluster"] |= cluster or {}
        if user is not None:
            config["users"][0]["user"] = user
        (path := tmp_path / "kubeconfig").write_text(json.dumps(config))
        return path

    return write


@pytest.fixture(scope="session")
def token(kubeconfig):
    return read_yaml(kubeconfig.read_bytes(), str(kubeconfig))["users"][0]["user"]["token"]
