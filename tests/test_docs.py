"""The links, settings, commands and routes that the docs name all exist."""

import re

from fastapi.routing import iter_route_contexts
from typer.main import get_command

from isthmus.app.settings import Settings
from isthmus.cli import main
from tests.needs import ROOT

PAGES = {path: path.read_text() for path in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"))}
MANUAL = "\n".join(PAGES.values())


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)$", PAGES[page], re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        yield (page.parent / file).resolve() if file else page, anchor


def test_every_link_leads_to_a_file_and_a_heading():
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links_of(page)
        if not target.exists() or (anchor and anchor not in anchors_of(target))
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    assert set(ROOT.glob("docs/*.md")) <= {target for target, _ in links_of(ROOT / "README.md")}


def test_the_documented_settings_are_those_that_are_read():
    documented = set(re.findall(r"\bISTHMUS_(\w+)", MANUAL))
    assert documented == {name.upper() for name in Settings.model_fields}


def is_command(line):
    command, words = get_command(main.app), line.split()
    while hasattr(command, "commands") and words and words[0].islower():
        if not (command := command.commands.get(words.pop(0))):
            return False
    options = {name for each in command.params for name in (*each.opts, *each.secondary_opts)}
    return set(re.findall(r"--[\w-]+", line)) <= {*options, "--help"}


def test_every_command_and_option_exists():
    lines = set(re.findall(r"(?:^|`|\(|bin/)isthmus ([^`#|)\n]+)", MANUAL, re.MULTILINE))
    assert len(lines) > 30
    assert [line for line in lines if not is_command(line)] == []


def test_every_route_exists(app):
    def pattern(path):
        return re.sub(r"\{\w+\}", "{}", path)

    served = {(method, pattern(each.path)) for each in iter_route_contexts(app.routes) for method in each.methods or ()}
    documented = set(re.findall(r"`(GET|POST|PUT|PATCH|DELETE) (/[^`?]+)", MANUAL))
    assert len(documented) > 100
    assert [
        (method, path)
        for method, path in documented
        if served.isdisjoint((method, base + pattern(path)) for base in ("", "/api/v1", "/api/v1/admin"))
    ] == []
