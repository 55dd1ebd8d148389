import asyncio
import json
import random
import sys
import time

import pytest
from support.clients import config_map, connect, in_loop
from support.commands import run
from support.proxy import DROP, LOSE_REPLY, Answer

from kubewright.graph.errors import KubewrightError
from kubewright.kube.apis import LEASES, SECRETS
from kubewright.state import lock, secrets
from kubewright.state.cluster import ClusterStore
from kubewright.state.labels import is_bookkeeping
from kubewright.state.store import StackId, Stored
from kubewright.state.vault import Vault
from scripts import dev_programs


def noise(size, seed=0):
    return random.Random(seed).randbytes(size)


async def kept(client, stack):
    return [one for api in (SECRETS, LEASES) for one in (await client.list(api, stack.namespace)).items]


@pytest.fixture
def stack(namespace):
    return StackId(f"Mön Shop {namespace}", "a/b", namespace)


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(secrets, "PART_BYTES", 100)


@in_loop
async def test_a_small_state_costs_one_request_and_a_lock_two(proxy, stack):
    async with connect(proxy.kubeconfig) as client:
        await ClusterStore(client, stack).write(b"1", None)
        store = ClusterStore(client, stack)
        async with store.lock(print, timeout=0):
            await store.write(b"2", (await store.read()).version)
        assert [seen.method for seen in proxy.requests] == ["POST", "POST", "GET", "PUT", "DELETE"]
        async with store.lock(print, timeout=0):
            assert [is_bookkeeping(one) for one in await kept(client, stack)] == [True, True]
    assert not is_bookkeeping(config_map("default") | {"kind": "Secret"})


@in_loop
async def test_a_large_state_is_split_and_its_old_parts_go(kubeconfig, stack):
    async with connect(kubeconfig) as client:
        store, version = ClusterStore(client, stack), None
        for size, count in ((2_000_000, 3), (1_000_000, 2), (10, 1), (1_000_000, 2)):
            version = await store.write(noise(size), version)
            assert await ClusterStore(client, stack).read() == Stored(noise(size), version)
            assert len(await kept(client, stack)) == count
        await store.remove(version)
        assert await kept(client, stack) == []


@in_loop
async def test_a_write_that_is_cut_short_leaves_the_old_state(proxy, stack, small_parts):
    async with connect(proxy.kubeconfig) as client:
        store = ClusterStore(client, stack)
        version = await store.write(noise(250), None)
        proxy.inject(Answer(403), method="PUT")
        with pytest.raises(KubewrightError):
            await store.write(noise(250, 1), version)
        assert await store.read() == Stored(noise(250), version)
        await store.write(b"small", version)
        assert len(await kept(client, stack)) == 1


@in_loop
async def test_a_reader_overtaken_by_a_writer_reads_the_new_state(proxy, kubeconfig, stack, small_parts):
    loop = asyncio.get_running_loop()
    async with connect(proxy.kubeconfig) as slow, connect(kubeconfig) as client:
        writer = ClusterStore(client, stack)
        version = await writer.write(noise(150), None)

        def overtake(_):
            asyncio.run_coroutine_threadsafe(writer.write(noise(150, 1), version), loop).result()

        proxy.inject(overtake, path="-part")
        assert (await ClusterStore(slow, stack).read()).data == noise(150, 1)


@in_loop
async def test_damage_and_refusals_never_read_as_no_state(proxy, kubectl, stack, small_parts):
    async with connect(proxy.kubeconfig) as client:
        store = ClusterStore(client, stack)
        await store.write(noise(150), None)
        proxy.inject(Answer(403, "forbidden"))
        with pytest.raises(KubewrightError, match="forbidden"):
            await store.read()
        kubectl("-n", stack.namespace, "delete", "secret", "-l", "kubewright.dev/role=state-part")
        with pytest.raises(KubewrightError, match="damaged"):
            await store.read()


@in_loop
async def test_lost_replies_are_recognised(proxy, stack, small_parts, quick_locks):
    replied = set()

    def lose_the_first_reply(seen):
        if (seen.path, seen.body) not in replied:
            replied.add((seen.path, seen.body))
            return LOSE_REPLY
        return None

    proxy.inject(lose_the_first_reply, when=lambda seen: seen.writes, times=None)
    async with connect(proxy.kubeconfig) as client:
        store = ClusterStore(client, stack)
        async with store.lock(pytest.fail, timeout=0) as held:
            version = await store.write(noise(150, 1), await store.write(noise(150), None))
            assert await store.read() == Stored(noise(150, 1), version)
            await store.remove(version)
            held.check()
        assert await kept(client, stack) == []


@in_loop
async def test_a_controllers_label_disturbs_neither_state_nor_lock(kubeconfig, kubectl, stack, quick_locks):
    async with connect(kubeconfig) as client:
        store = ClusterStore(client, stack)
        async with store.lock(print, timeout=0) as held:
            version = await store.write(b"1", None)
            kubectl("-n", stack.namespace, "label", "secrets,leases", "--all", "backup=yes")
            await asyncio.sleep(0.2)
            await store.write(b"2", version)
            held.check()
        [head] = await kept(client, stack)
        assert head["metadata"]["labels"]["backup"] == "yes"


@in_loop
async def test_the_lock_of_a_killed_process_is_taken_at_once(kubeconfig, stack):
    script = f"""
import asyncio, os
from kubewright.kube.client import Client
from kubewright.kube.config import load_connection
from kubewright.state.cluster import ClusterStore, StackId
async def main():
    async with ClusterStore(Client(load_connection(None, None), print), {stack!r}).lock(print, 0):
        os._exit(9)
asyncio.run(main())"""
    run([sys.executable, "-c", script], kubeconfig, code=9)
    async with connect(kubeconfig) as client:
        assert len(await kept(client, stack)) == 1
        async with ClusterStore(client, stack).lock(pytest.fail, timeout=0):
            pass


@in_loop
async def test_a_lock_that_cannot_be_renewed_is_lost(proxy, stack, quick_locks, monkeypatch):
    monkeypatch.setattr(lock, "VALIDITY", 0.3)
    monkeypatch.setattr(lock, "PATIENCE", 0.1)
    proxy.inject(DROP, method="PUT", times=None)
    async with connect(proxy.kubeconfig) as client, ClusterStore(client, stack).lock(print, timeout=0) as held:
        time.sleep(0.35)
        assert not held.lost.is_set()
        with pytest.raises(KubewrightError, match="lost its lock"):
            held.check()
        await held.lost.wait()


@in_loop
async def test_kubectl_refuses_to_prune_the_stacks_applyset(kubeconfig, stack):
    async with connect(kubeconfig) as client:
        await ClusterStore(client, stack).write(b"1", None)
    command = [
        dev_programs.find("kubectl"),
        "-n",
        stack.namespace,
        "apply",
        "-f-",
        "--prune",
        "--applyset",
        stack.state_name,
    ]
    manifest = json.dumps(config_map(stack.namespace))
    refused = run(command, kubeconfig, input=manifest, env={"KUBECTL_APPLYSET": "true"}, code=1)
    assert 'managed by tooling "kubewright"' in refused.stderr


@in_loop
async def test_other_stacks_are_found(proxy, stack):
    moved, neighbour = StackId(stack.project, stack.stack, "default"), StackId("other", "prod", stack.namespace)
    async with connect(proxy.kubeconfig) as client:
        await ClusterStore(client, stack).write(b"1", None)
        await (await Vault.open(client, neighbour)).save()
        assert await ClusterStore(client, stack).neighbours() == [neighbour]
        assert await ClusterStore(client, moved).elsewhere() == [stack.namespace]
        proxy.inject(Answer(403))
        assert await ClusterStore(client, moved).elsewhere() == []


@in_loop
async def test_the_vault_keeps_its_key_and_writes_only_changes(proxy, stack, small_parts):
    async with connect(proxy.kubeconfig) as client:
        vault = await Vault.open(client, stack)
        assert vault.unsaved and not proxy.writes
        vault.put("kept", {"text": noise(300).hex()})
        vault.put("dropped", 1)
        vault.drop("dropped")
        await asyncio.gather(vault.save(), vault.save())
        proxy.reset()
        again = await Vault.open(client, stack)
        await again.save()
        assert not proxy.writes
        assert (again.get("kept"), again.get("dropped")) == (vault.get("kept"), None)
        assert again.digest(b"a") == vault.digest(b"a") != vault.digest(b"b")
        proxy.inject(Answer(403))
        blind = await Vault.open(client, stack)
        assert blind.digest(b"a") != vault.digest(b"a")
        with pytest.raises(KubewrightError):
            await blind.save()
        await again.remove()
        assert await kept(client, stack) == []
