import re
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


def test_imports_flow_one_way():
    root, upward = Path(tolka.__file__).parent, []
    for path in root.glob("*/*.py"):
        for imported in re.findall(r"^\s*(?:from|import) tolka\.(\w+)", path.read_text(encoding="utf-8"), re.MULTILINE):
            if imported in LAYERS and LAYERS.index(imported) < LAYERS.index(path.parent.name):
                upward.append((path.relative_to(root).as_posix(), imported))
    assert upward == []
