"""What every store must do."""

import asyncio
from collections import Counter

import pytest
from support.clients import in_loop

from kubewright.graph.errors import KubewrightError
from kubewright.state import lock
from kubewright.state.store import StateMoved, Stored


def nobody(holder):
    raise AssertionError(f"waited for {holder}")


@in_loop
async def test_writes_and_removal_are_compare_and_swap(new_store):
    store, rival = new_store(), new_store()
    assert await store.read() is None
    first = await store.write(b'{"n":1}', None)
    assert await rival.read() == Stored(b'{"n":1}', first)
    assert await new_store("staging").read() is None
    second = await store.write('{"n":"ü 2"}'.encode(), first)
    for stale in (None, first):
        with pytest.raises(StateMoved):
            await rival.write(b'{"n":3}', stale)
        with pytest.raises(StateMoved):
            await rival.remove(stale)
    assert await rival.read() == Stored('{"n":"ü 2"}'.encode(), second)
    await rival.remove(second)
    with pytest.raises(StateMoved):
        await store.write(b'{"n":4}', second)
    await store.remove(second)
    assert await store.read() is None


@in_loop
async def test_one_of_many_racing_writers_wins(new_store):
    version = await new_store().write(b"[]", None)
    writes = [new_store().write(b"[%d]" % n, version) for n in range(3)]
    results = await asyncio.gather(*writes, return_exceptions=True)
    assert Counter(map(type, results)) == {str: 1, StateMoved: 2}, results
    winner = list(map(type, results)).index(str)
    assert await new_store().read() == Stored(b"[%d]" % winner, results[winner])


@in_loop
async def test_runs_take_turns(new_store, quick_locks):
    async def count():
        store = new_store()
        async with store.lock(lambda holder: None, timeout=60):
            stored = await store.read()
            await asyncio.sleep(0.06)
            await store.write(b"%d" % (int(stored.data) + 1), stored.version)

    await new_store().write(b"0", None)
    await asyncio.gather(*(count() for _ in range(3)))
    assert (await new_store().read()).data == b"3"
    assert await new_store().unlock() is None


@in_loop
async def test_a_waiting_run_is_told_who_holds_the_lock(new_store, quick_locks):
    told = []
    async with new_store().lock(nobody, timeout=0), new_store("staging").lock(nobody, timeout=0):
        with pytest.raises(KubewrightError, match=r"locked by .+@.+ \(process \d+, since 20"):
            async with new_store().lock(told.append, timeout=0.2):
                pass
    assert len(told) == 1


@in_loop
async def test_a_lock_that_is_no_longer_renewed_is_taken_over(new_store, quick_locks, monkeypatch):
    monkeypatch.setattr(lock, "EXPIRY", 1)
    stalled = lock.Lock(new_store()._lock_slot)
    await stalled.acquire(nobody, timeout=0)
    told = []
    async with new_store().lock(told.append, timeout=60):
        await stalled.keep()
        assert told and stalled.lost.is_set()
        await stalled.release()
        assert await new_store().unlock(), "the stalled run removed its successor's lock"


@in_loop
async def test_a_run_notices_a_forced_unlock(new_store, quick_locks):
    async with new_store().lock(nobody, timeout=0) as held:
        held.check()
        assert "process" in await new_store().unlock()
        await asyncio.wait_for(held.lost.wait(), 10)
        with pytest.raises(KubewrightError, match="lost its lock"):
            held.check()
