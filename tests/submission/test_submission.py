import json
import os
import re
import subprocess
import sys
import sysconfig
import tomllib
import zipfile
from pathlib import Path

import pytest

from solution.errors import ShoptalkError
from solution.submission import tracks
from solution.submission.submit import SubmitSettings, submit
from tests.fake_server import FakeServer
from tests.scripted import BACKEND
from tests.support import ROOT, SAMPLES, SMALL_MODEL, choice, refusal, shoptalk, write_lines

PICKY_ENGINE = """
import os, pathlib
from tests.scripted import ScriptedEngine

def Engine(spec):
    if "bundle" in spec.model:
        kernels = list(pathlib.Path(os.environ["TRITON_CACHE_DIR"]).glob("*"))
        print(f"no compiler, and {len(kernels)} kernels in the cache", flush=True)
        raise RuntimeError("see root cause above")
    return ScriptedEngine(spec)
"""


def scripted_flags(**script):
    Path("model").mkdir(exist_ok=True)
    Path("model/script.json").write_text(json.dumps({"log": False, **script}))
    return ["--backend", BACKEND, "--model", "model", "--encoder", "none", "--out", "bundle"]


def test_a_real_bundle_answers_offline_as_a_local_run_does():
    Path("mine/shop").mkdir(parents=True)
    Path("mine/shop/nothing.jinja").write_text("nothing")
    own = (
        "--examples",
        write_lines("examples.jsonl", [choice()]),
        "--templates",
        "mine",
        "--author",
        "someone",
    )
    flags = (
        "--model",
        SMALL_MODEL,
        "--backend",
        "transformers",
        "--limit",
        4,
        "--deadline",
        120,
        "--out",
        "bundle",
    )
    done = shoptalk("submit", "--track", "user-behavior-alignment", "--phase", 2, *flags, *own)
    assert "4 of 4" in done.stdout
    assert "projected minutes for 2373 questions" in done.stdout
    config = tomllib.loads(Path("bundle/shoptalk.toml").read_text())
    assert config["budget"] == 30
    assert all(
        Path("bundle", config[name]).exists()
        for name in ("model", "encoder", "multilingual_encoder", "examples", "templates")
    )
    assert not any(path.is_symlink() for path in Path("bundle").rglob("*"))
    described = json.loads(Path("bundle/aicrowd.json").read_text())
    assert (described["challenge_id"], described["authors"]) == (
        "amazon-kdd-cup-24-user-behavior-alignment",
        ["someone"],
    )
    assert "*.safetensors filter=lfs" in Path("bundle/.gitattributes").read_text()


def test_a_bundle_that_answers_otherwise_is_refused():
    assert "unlike a local run" in refusal(
        "submit", "--track", "all-around", *scripted_flags(tells_its_folder=True), code=1
    )


def test_a_failed_rehearsal_shows_the_cause_and_keeps_the_log():
    Path("picky.py").write_text(PICKY_ENGINE)
    flags = (*scripted_flags(), "--backend", "picky:Engine", "--limit", 1)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(Path.cwd()), str(ROOT)])}
    done = shoptalk("submit", "--track", "all-around", *flags, code=1, env=environment)
    assert "rehearsal: no compiler, and 0 kernels in the cache" in done.stderr
    assert "see root cause above" in done.stderr.splitlines()[-1]
    assert "no compiler" in Path("bundle-rehearsal.log").read_text()


def test_a_persona_bundle_that_loads_too_slowly_is_refused(monkeypatch):
    monkeypatch.setattr(tracks, "_PERSONA_LOAD_SECONDS", 0.0)
    scripted_flags()
    settings = SubmitSettings(backend=BACKEND, model="model", encoder="none", limit=1)
    with pytest.raises(ShoptalkError, match="to load, and the evaluator allows 0"):
        submit("persona-gpu", Path("bundle"), settings)


def test_a_rehearsal_of_nothing_but_fallbacks_is_refused():
    # An engine that scores only labels is not given the router's prefix, which it would sit on.
    flags = (*scripted_flags(seconds=600, scoring="labels"), "--deadline", 0.5, "--limit", 3)
    assert "answered nothing in time" in refusal("submit", "--track", "all-around", *flags, code=1)


def test_a_bundle_has_what_its_adapter_and_evaluator_need_and_no_second_copy_of_weights():
    Path("adapter").mkdir()
    Path("adapter/adapter_config.json").write_text("{}")
    flags = scripted_flags()
    for name in ("model", "consolidated"):
        Path(f"model/{name}.safetensors").touch()
    shoptalk("submit", "--track", "all-around", *flags, "--adapter", "adapter")
    pins = Path("bundle/requirements.txt").read_text().splitlines()
    assert {"peft", "pandas", "evaluate"} <= {pin.partition("==")[0] for pin in pins}
    assert [path.stem for path in Path("bundle").rglob("*.safetensors")] == ["model"]


def test_a_bundle_over_the_phases_size_is_refused_before_it_is_written():
    flags = scripted_flags()
    with Path("model/weights.safetensors").open("wb") as sparse:
        sparse.truncate(26 * 10**9)
    assert "phase 1 allows 25" in refusal("submit", "--track", "all-around", *flags)
    assert not Path("bundle").exists()
    assert "did you mean all-around" in refusal("submit", "--track", "allaround", *flags)


def test_persona_bundles():
    corpus = ("--corpus", SAMPLES / "persona_corpus.txt")
    shown = shoptalk("submit", "--track", "persona-gpu", *scripted_flags(), *corpus).stdout
    assert "6 of 6" in shown
    assert re.search(r"limit for loading, seconds +300", shown)
    assert json.loads(Path("bundle/aicrowd.json").read_text())["gpu"]
    with FakeServer(text="That is a lovely idea.") as server:
        done = shoptalk(
            "submit",
            "--track",
            "persona-api",
            "--base-url",
            server.url,
            "--encoder",
            "none",
            "--out",
            "bundle",
        )
    assert "6 of 6" in done.stdout
    assert not json.loads(Path("bundle/aicrowd.json").read_text())["gpu"]
    assert not Path("bundle/weights").exists()


def test_an_installed_wheel_runs_and_submits(monkeypatch):
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--outdir", "dist", ROOT],
        check=True,
        capture_output=True,
    )
    [wheel] = Path("dist").iterdir()
    assert {
        name.split("/")[0] for name in zipfile.ZipFile(wheel).namelist() if "dist-info" not in name
    } == {"solution", "parsers"}
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "env"], check=True)
    subprocess.run(
        [
            sys.executable,
            "-m",
            "pip",
            "--python",
            "env/bin/python",
            "install",
            "-q",
            "--no-deps",
            wheel,
        ],
        check=True,
    )
    # The dependencies are borrowed; a .pth file's own .pth files are not read, so the checkout is not.
    [packages] = Path("env").glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    (packages / "tests").symlink_to(ROOT / "tests")
    monkeypatch.delenv("PYTHONPATH")

    def installed(*arguments):
        return subprocess.run(["env/bin/shoptalk", *arguments], capture_output=True, text=True)

    flags = scripted_flags()
    assert "51 ok" in installed(*flags[:-2]).stdout
    assert "16 of 16" in installed("submit", "--track", "all-around", *flags).stdout
    assert (
        'pip install ".[quantize]"'
        in installed("quantize", "bundle/dev_data/shop.jsonl", "--model", "x", "--out", "q").stderr
    )


@pytest.mark.parametrize("arguments", [["--help"], ["shop", "absent.json"]])
def test_help_and_bad_files_import_no_heavy_library(arguments):
    imports = subprocess.run(
        [sys.executable, "-X", "importtime", ROOT / "run.py", *arguments],
        capture_output=True,
        text=True,
    ).stderr
    names = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "typer" in names
    assert not names & {"torch", "transformers", "sklearn", "scipy", "pint", "nltk", "httpx"}
