import ast
from pathlib import Path

import tolka

LAYERS = [
    "cli",
    "server",
    "projects",
    "documents",
    "training",
    "evaluation",
    "translation",
    "runtime",
    "storage",
    "search",
    "models",
    "backends",
    "corpus",
    "text",
]


# A translator's `translate_file` hands itself up, since that is where users look for it.
ALLOWED = {("translation/translator.py", "projects")}


def imported(node):
    """The packages of tolka that some code imports when it runs."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return
    if isinstance(node, ast.Import | ast.ImportFrom):
        prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
        names = ((prefix + alias.name).split(".") for alias in node.names)
        yield from (name[1] for name in names if name[0] == "tolka" and name[1:] and name[1] in LAYERS)
    for child in ast.iter_child_nodes(node):
        yield from imported(child)


def test_imports_flow_one_way():
    root, upward = Path(tolka.__file__).parent, set()
    for path in root.glob("*/**/*.py"):
        place = path.relative_to(root)
        for package in imported(ast.parse(path.read_text(encoding="utf-8"))):
            if LAYERS.index(package) < LAYERS.index(place.parts[0]):
                upward.add((place.as_posix(), package))
    assert upward <= ALLOWED
