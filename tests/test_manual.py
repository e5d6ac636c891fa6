"""The manual's commands and links keep up with the product."""

import re
import shlex
from pathlib import Path

import pytest

from tolka.cli import application

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def test_every_command_parses():
    blocks = "".join("".join(page.read_text(encoding="utf-8").split("```")[1::2]) for page in PAGES)
    commands = re.findall(r"(?:^|\$ |\| |-m )tolka ([^|>&#\n]+)", blocks, re.MULTILINE)
    assert len(commands) > 25
    for command in commands:
        application().parse_args(shlex.split(command), exit_on_error=False, print_error=False)


@every_page
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.is_file()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text(encoding="utf-8")] == []
