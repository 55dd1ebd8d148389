import pytest
from support.buckets import s3_environment, s3_url  # noqa: F401
from support.clients import connect
from support.proxy import proxy  # noqa: F401

from kubewright.state import lock
from kubewright.state.bucket import BucketStore
from kubewright.state.cluster import ClusterStore
from kubewright.state.file import FileStore
from kubewright.state.store import StackId


@pytest.fixture(params=["cluster", "file", "s3"])
def new_store(request, tmp_path):
    """Each call gives another run's view of the same place."""

    def of(stack="prod"):
        match request.param:
            case "cluster":
                client = connect(request.getfixturevalue("kubeconfig"))
                return ClusterStore(client, StackId("shop", stack, request.getfixturevalue("namespace")))
            case "file":
                return FileStore(tmp_path / "état", StackId("shop", stack, "default"))
        return BucketStore(request.getfixturevalue("s3_url"), StackId("shop", stack, "default"))

    return of


@pytest.fixture
def quick_locks(monkeypatch):
    for name, seconds in {"RENEWAL": 0.05, "POLL": 0.02}.items():
        monkeypatch.setattr(lock, name, seconds)
