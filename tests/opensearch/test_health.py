"""What the page is told of a cluster that still answers. `make faults` stops real nodes."""

from stream.settings import load_settings
from stream.store import open_store
from tests.support.kafka import free_port, wait_until
from tests.support.opensearch_cluster import call


def test_the_worst_trouble_with_its_own_indices_is_told(new_http_address, opensearch):
    address = new_http_address()
    name, closed = address.rpartition("/")[2], f"127.0.0.1:{free_port()}"
    nowhere = {"settings": {"index.routing.allocation.require._name": "none"}}
    with open_store(load_settings(web={"store": address}), "write") as store:
        call(opensearch, "PUT", f"/{name}-eu-state?wait_for_active_shards=0", nowhere)
        assert store.trouble() is None
        two_nodes = load_settings(web={"store": address.replace("//", f"//{closed},")})
        with open_store(two_nodes, "read") as other:
            assert f"node {closed} does not answer" in other.trouble()

        replicas = {"auto_expand_replicas": "false", "number_of_replicas": 1}
        call(opensearch, "PUT", f"/{name}-state/_settings", replicas)
        assert "no second copy" in store.trouble()

        def is_flooded():
            # The node lifts this block at its next look at the disk.
            flood = {"index.blocks.read_only_allow_delete": True}
            call(opensearch, "PUT", f"/{name}-state/_settings", flood)
            return "disk is nearly full" in store.trouble()

        wait_until(is_flooded)
        call(opensearch, "PUT", f"/{name}-sums?wait_for_active_shards=0", nowhere)
        wait_until(lambda: "out of reach" in store.trouble())
