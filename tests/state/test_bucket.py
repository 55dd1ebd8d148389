import pytest
from support.clients import in_loop

from kubewright.graph.errors import KubewrightError
from kubewright.state.bucket import BucketStore
from kubewright.state.store import Stack

STACK = Stack("shop", "prod", "default")


@in_loop
async def test_a_write_that_is_sent_again_is_recognised(s3_url):
    store = BucketStore(s3_url, STACK)
    first = await store.write(b"1", None)
    assert await store.write(b"2", first) == await store.write(b"2", first)


@in_loop
async def test_wrong_credentials_or_bucket_never_read_as_no_state(s3_url, monkeypatch):
    with pytest.raises(KubewrightError, match="NoSuchBucket"):
        await BucketStore("s3://mistyped/x", STACK).read()
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "canary")
    with pytest.raises(KubewrightError, match=r"cannot use s3://.*shop\.prod\.json") as caught:
        await BucketStore(s3_url, STACK).read()
    assert "canary" not in str(caught.value)


@in_loop
async def test_a_server_that_ignores_conditions_is_refused(s3_url, monkeypatch):
    store = BucketStore(s3_url, STACK)
    bucket = type(store._bucket)
    put = bucket.put_async
    monkeypatch.setattr(bucket, "put_async", lambda self, name, data, **_: put(self, name, data))
    with pytest.raises(KubewrightError, match="ignores conditional writes"):
        async with store.lock(print, timeout=0):
            pass
