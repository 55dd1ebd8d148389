"""Listing the stacks in a bucket. The other stores are listed in tests/stacks."""

import asyncio

from kubewright.api import list_stacks
from kubewright.state import document
from kubewright.state.bucket import BucketStore
from kubewright.state.store import StackId


def test_a_bucket_lists_the_stacks_right_below_its_prefix(s3_url, tmp_path):
    def put(url, name, data=None):
        state = document.encode(document.State(document.FORMAT, "shop", name, "web"))
        asyncio.run(BucketStore(url, StackId("shop", name, "web")).write(data or state, None))

    (tmp_path / "kubewright.yaml").write_text(f"name: shop\nstate: {s3_url}")
    assert list_stacks(tmp_path) == []
    put(s3_url, "PR.7")
    put(s3_url, "cut", b"{")
    put(f"{s3_url}/deeper", "nested")
    put(f"{s3_url}-longer", "beside")
    well, damaged = list_stacks(tmp_path)
    assert (well.stack, well.namespace, well.objects, well.problem) == ("PR.7", "web", 0, None)
    assert damaged.stack == "cut" and "is damaged" in damaged.problem
