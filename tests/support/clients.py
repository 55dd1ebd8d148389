"""Using the API client from tests."""

import asyncio
import functools
from pathlib import Path

from kubewright.kube.client import Client
from kubewright.kube.config import load_connection


def in_loop(test):
    """Lets a test be a coroutine."""

    @functools.wraps(test)
    def run(*args, **fixtures):
        asyncio.run(test(*args, **fixtures))

    return run


def connect(kubeconfig, warn=print):
    return Client(load_connection(Path(kubeconfig), None), warn)


def config_map(namespace, name="a", **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": namespace}, "data": data}
