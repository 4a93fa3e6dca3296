"""Two Ray nodes on loopback. Prints the address; a line on standard input kills the second node."""

import sys

from ray._private.node import Node
from ray.cluster_utils import Cluster

# Even with usage statistics off, Ray's API server asks cloud metadata addresses where it runs.
Node.start_api_server = lambda *_, **__: None

node = {"num_cpus": 1, "object_store_memory": 100_000_000, "node_ip_address": "127.0.0.1"}
cluster = Cluster(initialize_head=True, head_node_args={**node, "include_dashboard": False})
try:
    second = cluster.add_node(**node)
    print(cluster.address, flush=True)
    for _ in sys.stdin:
        cluster.remove_node(second, allow_graceful=False)
        print("killed", flush=True)
finally:
    cluster.shutdown()
