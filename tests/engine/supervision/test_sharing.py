"""Which calls are in flight together, and on which replica."""

import threading
from concurrent.futures import ThreadPoolExecutor

from solution.engine.contract import Capabilities, Deadline, Message, Prompt, ScoreRequest, Scoring
from solution.engine.supervision.replicas import ReplicaPool
from tests.support import SAMPLES, Script, choice, outputs, shoptalk, wait_until, write_lines

TOGETHER = ("--backend", "tests.engine.supervision.engines:WaitsForCompany")


class Replica:
    capabilities = Capabilities(Scoring.REREAD, 4096, concurrency=32)

    def __init__(self, gate):
        self.gate, self.prefixes = gate, []

    def wait_ready(self, _):
        return True

    def score(self, requests, _):
        self.prefixes.append(requests[0].prompt.messages[0].content[0])
        self.gate.wait(30)
        return []


def prefixes_by_replica(letters):
    """Calls that all stay in flight, each from a thread of its own, with a long prefix of its letter."""
    gate = threading.Event()
    replicas = [Replica(gate), Replica(gate)]
    pool = ReplicaPool(replicas)
    with ThreadPoolExecutor(len(letters)) as threads:
        for count, letter in enumerate(letters, 1):
            prompt = Prompt((Message("system", letter * 2000), Message("user", f"{count} " * 100)))
            threads.submit(pool.score, [ScoreRequest(prompt, ("1", "2"))], Deadline.after(30))
            wait_until(lambda count=count: sum(len(r.prefixes) for r in replicas) == count)
        gate.set()
    return ["".join(replica.prefixes) for replica in replicas]


def test_calls_that_share_a_prefix_go_to_one_replica():
    assert prefixes_by_replica("abbbaaaaab") == ["aaaaaa", "bbbb"]


def test_a_prefix_that_all_share_leaves_no_replica_idle():
    assert min(map(len, prefixes_by_replica("a" * 16))) >= 6


def test_an_episodes_dimensions_are_judged_together():
    # The start-up check makes ten calls, and the first judgement goes alone to fill the cache.
    script = Script.of(prefer=["0"], concurrency=4, alone=11)
    script.run("judge", SAMPLES / "episodes.jsonl", "--limit", 1, *TOGETHER)
    script.run("judge", SAMPLES / "episodes.jsonl", "--limit", 1, out="apart")
    assert all(judgement for verdict in outputs()[0] for judgement in verdict.values())
    assert outputs() == outputs("apart")


def test_classify_labels_texts_together():
    source = write_lines("in.json", [[f"第{n}句话", 4] for n in range(9)])
    script = Script.of(prefer=["4"], concurrency=4)
    assert "1.000" in shoptalk("classify", source, "--model", script.path, *TOGETHER).stdout


def test_a_calibration_is_fitted_on_rows_read_together():
    source = write_lines("in.jsonl", [choice(f"Which is fruit {n}?") for n in range(40)])
    flags = (*Script.of(concurrency=4).flags, *TOGETHER)
    assert "1.000" in shoptalk("train", "calibration", source, *flags, "--out", "fitted").stdout
