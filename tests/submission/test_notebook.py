"""The notebook's own cells, in a Python that has nothing installed, as a host's has not."""

import json
import os
import subprocess
import sys
import sysconfig
from pathlib import Path

from solution.submission import notebook
from tests.support import ROOT, Script, choice, summary, write_lines


def run_cells(**parameters):
    source = []
    for cell in json.loads((ROOT / "notebooks" / "two_t4s.ipynb").read_bytes())["cells"]:
        if cell["cell_type"] == "code":
            source.append("".join(cell["source"]))
        if "parameters" in cell["metadata"].get("tags", []):
            source += [f"{name} = {value}" for name, value in parameters.items()]
    # The cells get no packages (-I -S); what they start borrows this environment's.
    borrowed = os.pathsep.join([str(ROOT), sysconfig.get_path("purelib")])
    return subprocess.run(
        [sys.executable, "-I", "-S", "-c", "\n".join(source)],
        env=os.environ | {"PYTHONPATH": borrowed},
        capture_output=True,
        text=True,
    )


def run_notebook(**settings):
    Path("input/datasets/owner").mkdir(parents=True)
    Path("input/datasets/owner/slug").symlink_to(ROOT)
    Path("pins.txt").write_text("jinja2\n")
    return run_cells(
        INPUTS="Path('input').resolve()",
        FILE=repr(str(write_lines("in.jsonl", [choice()] * 2))),
        SETTINGS=repr(settings),
        ENVIRONMENT="Path('env')",
        REQUIREMENTS="Path('pins.txt').resolve()",
    )


def test_the_cells_install_check_and_score_with_both_protocols():
    done = run_notebook(**Script.of(writes=[["fruit", "0"]]).settings, deadline=60)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "This machine" in done.stdout
    for protocol in ("direct", "shoptalk"):
        stored = json.loads(Path("runs", protocol, "run.json").read_bytes())["settings"]
        assert stored["protocol"] == protocol
        assert f"| {protocol} | {summary(f'runs/{protocol}')['score']:.3f} | 2 | 0 |" in done.stdout
    assert summary("runs/shoptalk")["score"] == 1


def test_a_fault_stops_the_notebook_and_shows_its_cause():
    done = run_notebook(model="./absent")
    assert done.returncode == 1
    assert "./absent does not exist" in done.stdout
    assert not Path("runs").exists()


def test_tuning_resumes_from_an_earlier_runs_output_and_skips_what_is_done(monkeypatch):
    commands = []
    monkeypatch.setattr(notebook, "_install", lambda *_: None)
    monkeypatch.setattr(notebook, "_run", lambda *words: commands.append(words))
    earlier = Path("input/notebooks/owner/slug/runs/adapter")
    earlier.mkdir(parents=True)
    (earlier / "training.json").write_text("{}")
    host = notebook.Notebook(Path("env"), Path("runs"), {})
    host.restore(Path("input"))
    assert Path("runs/adapter/training.json").exists()
    host.tune(Path("recipe.toml"), Path("dev.json"), 2)
    assert [words[2:4] for words in commands] == [
        ("train", "lora"),
        ("train", "merge"),
        ("quantize", Path("dev.json")),
    ]
    assert "--budget=120" in commands[0]
    assert commands[2][0] != commands[0][0]
    Path("runs/4-bit").mkdir()
    Path("runs/4-bit/config.json").touch()
    host.tune(Path("recipe.toml"), Path("dev.json"), 2)
    host.score(Path("dev.json"))
    assert [words[2] for words in commands[3:]] == ["shop"] * 3
    assert "--model=runs/4-bit" in commands[-1]
