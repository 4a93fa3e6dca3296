"""An engine that follows a JSON script, whose path or folder is given as the model.

prefer: the label of an option that holds one of these words gets the highest score, as does a
continuation equal to one. picks: [words in the last message, label], which goes before those.
writes: [words in the prompt, text or texts], the first that matches.
pace: the seconds a step and a token that it claims to take.
fails_trials: it fails the table commands' start-up checks.
Words in capitals in a prompt make it misbehave.
"""

import ctypes
import json
import os
import re
import time
from pathlib import Path

from solution.engine.contract import (
    Capabilities,
    EngineError,
    EngineTimeoutError,
    Generation,
    Pace,
    Scores,
    Scoring,
)

BACKEND = "tests.scripted:ScriptedEngine"
TRIAL = "Tessaly"  # the brand in the table commands' start-up checks


class ScriptedEngine:
    def __init__(self, spec):
        path = Path(spec.model, "script.json") if Path(spec.model).is_dir() else Path(spec.model)
        self.script, self.log = json.loads(path.read_text()), path.with_suffix(".log")
        if self.script.get("tells_its_folder"):
            self.script["writes"] = [["Explain", f"It is in {spec.model}."]]
        self.record({"loaded": os.getpid(), "gpus": os.environ.get("CUDA_VISIBLE_DEVICES")})
        self.capabilities = Capabilities(
            Scoring(self.script.get("scoring", "packed")),
            4096,
            self.script.get("concurrency", 1),
            streams=self.script.get("streams", True),
            pace=Pace(*self.script["pace"]) if "pace" in self.script else None,
        )

    def generate(self, requests, deadline):
        return [self.write(request, self.read(request, deadline)) for request in requests]

    def stream(self, request, deadline, listener):
        [generation] = self.generate([request], deadline)
        for word in re.finditer(r"\S+\s*", generation.texts[0]):
            time.sleep(self.script.get("seconds_a_word", 0))
            if not listener(generation.texts[0][: word.end()]):
                self.record({"left_at": word.end()})
                break
        return generation

    def score(self, requests, deadline):
        return [self.judge(request, self.read(request, deadline)) for request in requests]

    def write(self, request, text):
        rules = [*self.script.get("writes", []), ["1, 2, 3, 4", "5"], ["", "A scripted answer."]]
        texts = next(texts for words, texts in rules if words in text)
        texts = [texts] if isinstance(texts, str) else texts
        return Generation(tuple(texts[at % len(texts)] for at in range(request.count)))

    def judge(self, request, text):
        if "NAN" in text or self.script.get("nan"):
            return Scores(
                (float("nan"),) * len(request.continuations), (1,) * len(request.continuations)
            )
        last = request.prompt.messages[-1].content
        if TRIAL in last:
            worse = ("Yes", "1", "2", "3", "4", "5") if self.script.get("fails_trials") else ()
            logprobs = [-30.0 if c in worse else -0.1 for c in request.continuations]
            return Scores(tuple(logprobs), (1,) * len(logprobs))
        picked = [
            label
            for words, label in self.script.get("picks", [])
            if words in last and label in request.continuations
        ]
        preferred = [] if picked else self.script.get("prefer", [])
        options = re.findall(r"^\W?(\w+)[.)） ] ?(.*)", last, re.M)
        liked = {label for label, option in options if any(word in option for word in preferred)}
        logprobs = [
            -0.1 if c.strip() in {*liked, *preferred, *picked[:1]} else -30.0
            for c in request.continuations
        ]
        return Scores(tuple(logprobs), (1,) * len(logprobs))

    def read(self, request, deadline):
        text = request.prompt.as_text()
        if "1, 2, 3, 4" in text or TRIAL in text:
            return text
        self.record(
            {"prompt": text, "pid": os.getpid(), "first": request.prompt.messages[0].content}
        )
        if "HANG" in text:
            ctypes.PyDLL(None).sleep(600)  # PyDLL keeps the interpreter lock
        if "DIE" in text:
            os._exit(3)
        if "OOM" in text:
            bytearray(1 << 60)
        if any(words in text for words in self.script.get("fails", [])):
            raise EngineError("scripted failure")
        seconds = 600 if "SLOW" in text else self.script.get("seconds", 0)
        if seconds:
            time.sleep(min(seconds, deadline.left))
        if deadline.passed:
            raise EngineTimeoutError("scripted timeout")
        return text

    def record(self, entry):
        if self.script.get("log", True):
            with self.log.open("a") as file:
                file.write(json.dumps(entry) + "\n")
