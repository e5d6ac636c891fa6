"""The notebook's own cells, on a tiny budget."""

import ast
import json
import tempfile
from pathlib import Path

from lxml import html

from tolka.evaluation.plots import Plot

NOTEBOOK = Path(__file__).parents[1] / "notebooks" / "lstm-to-transformer.ipynb"
BUDGET = {"STEPS": 2, "PAIRS": 100, "TESTED": 4}


def test_every_cell_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    names, shown = {"__name__": "__main__"}, []
    for cell in json.loads(NOTEBOOK.read_text(encoding="utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            assert not cell["outputs"]
            code = ast.parse("".join(cell["source"]))
            last = ast.Expression(code.body.pop().value if isinstance(code.body[-1], ast.Expr) else ast.Constant(None))
            exec(compile(code, cell["id"], "exec"), names)
            shown.append(eval(compile(ast.fix_missing_locations(last), cell["id"], "eval"), names))
            if "parameters" in cell["metadata"].get("tags", ()):
                assert BUDGET.keys() <= names.keys()
                names |= BUDGET
    assert sum(isinstance(each, Plot) for each in shown) == 8
    rows = html.parse(names["work"] / "report.html").xpath("//th[@scope='row']/text()")
    assert rows == ["LSTM", "Bahdanau", "Transformer", "Cosine", "Mine"]
