import httpx
import pytest

from tercet_adapters.network import lookups, pools
from tercet_adapters.network.resolver import Resolver
from tests.support.downstream import NameServer, Service, answer
from tests.support.waiting import eventually


async def test_the_last_answer_outlives_a_failing_server_but_not_a_removed_name():
    async with NameServer().listening() as dns:
        resolver, dns.names["shop.test"] = Resolver([dns.address], refresh=0), ["127.0.0.2"]
        assert await resolver.addresses("shop.test") == ("127.0.0.2",)
        dns.failing = True
        for _ in range(3):
            assert await resolver.addresses("shop.test") == ("127.0.0.2",)
        assert dns.asked > 1
        dns.failing, dns.names = False, {}

        async def nothing():
            return not await resolver.addresses("shop.test")

        with pytest.raises(httpx.ConnectError, match="can't be resolved"):
            await eventually(nothing)
        await resolver.aclose()


async def test_hosts_that_come_and_go_are_forgotten_and_one_in_use_is_not(monkeypatch):
    monkeypatch.setattr(lookups, "MOST_NAMES", 3)
    monkeypatch.setattr(pools, "MOST_POOLS", 3)
    async with NameServer().listening() as dns, Service(answer()).listening() as service:
        dns.names = {f"{name}.test": ["127.0.0.1"] for name in ("shop", *(f"pod{n}" for n in range(10)))}
        transport = pools.Pools(resolver := Resolver([dns.address], refresh=0))
        async with httpx.AsyncClient(transport=transport) as client:
            for name in (name for n in range(10) for name in ("shop", f"pod{n}")):
                assert (await client.get(f"http://{name}.test:{service.port}")).is_success
            assert (len(transport._pools), len(resolver._names)) == (3, 3)
            dns.failing = True
            assert (await client.get(f"http://shop.test:{service.port}")).is_success
