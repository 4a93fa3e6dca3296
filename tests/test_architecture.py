import ast
import sys

import solution
from tests.support import ROOT

FAMILIES = {"shop", "tables", "chatbot", "persona", "emotion", "multiturn", "social"}
LAYERS = [
    {"errors", "notices", "resources", "files", "settings"},
    {"engine", "templates"},
    {"methods"},
    {"products"},
    {"runs"},
    FAMILIES,
    {"training", "submission", "api", "client"},
    {"service"},
    {"cli"},
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_point_one_way():
    for path in set((ROOT / "solution").rglob("*.py")) - {ROOT / "solution" / "__init__.py"}:
        part = path.relative_to(ROOT / "solution").parts[0].removesuffix(".py")
        for name in imports_of(path):
            package, used, *_ = [*name.split("."), ""]
            if package == "parsers":
                assert used == "ShoppingBenchTaskParsers", path
            elif package == "solution" and used not in (part, "__version__"):
                assert LEVEL[used] <= LEVEL[part], (path, name)
                assert not {part, used} <= FAMILIES, (path, name)


def test_parsers_use_the_standard_library_alone():
    used = {
        name.split(".")[0] for path in (ROOT / "parsers").glob("*.py") for name in imports_of(path)
    }
    assert used - sys.stdlib_module_names == {"parsers"}


def test_the_public_names_stay():
    assert all(
        getattr(solution, name)
        for name in (
            "Assistant",
            "InputError",
            "Prediction",
            "RunResult",
            "ShoptalkError",
            "run",
            "score",
        )
    )
