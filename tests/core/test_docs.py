"""What the pages point to exists, and users' pages speak only of what users have."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
FOLDERS = (".ci", "benchmarks", "core", "docs", "operators", "panels", "scene", "tests", "tools", "wheels")
PRESENT_PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]
USERS_PAGES = [*PRESENT_PAGES, "CHANGELOG.md"]
PAGES = [*USERS_PAGES, "benchmarks/README.md", "tests/expected/README.md"]
# Named like parts of the tree, but written by the user, or by a command.
NOT_IN_THE_TREE = {"batch.py", "paint.py", "dist/", "runs/"}
CODE = re.compile(r"```.*?```|`[^`]+`", re.S)


def text(page):
    return (ROOT / page).read_text("utf-8")


def anchors(path):
    titles = re.findall(r"^#+ (.*)", re.sub(r"```.*?```", "", text(path), flags=re.S), re.M)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


def words_in_code(page):
    return {word for code in CODE.findall(text(page)) for word in re.findall(r"[\w./*{}~-]+", code)}


def is_source_path(word):
    if word in NOT_IN_THE_TREE or word.startswith("../"):
        return False
    return word.startswith(tuple(f"{folder}/" for folder in FOLDERS)) or bool(
        re.search(r"\w(\.py|\.safetensors|/)$", word)
    )


@pytest.fixture(scope="module")
def tree():
    paths = [*ROOT.iterdir(), *(path for folder in FOLDERS for path in (ROOT / folder).rglob("*"))]
    # A folder that a move has left with nothing but Python's cache is not there.
    files = [path.relative_to(ROOT) for path in paths if path.is_file() and path.suffix != ".pyc"]
    return {f"/{path.as_posix()}" for file in files for path in (file, *file.parents)}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text(page)):
        target = (ROOT / page).parent / file if file else ROOT / page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


@pytest.mark.parametrize("page", [page for page in PAGES if page != "CHANGELOG.md"])
def test_named_paths_exist(page, tree):
    """A page may name a file from a folder that it has introduced, so a path need only be the end of a real one."""
    named = filter(is_source_path, words_in_code(page))
    assert not [word for word in named if not any(path.endswith(f"/{word.rstrip('/')}") for path in tree)]


def test_named_paths_in_the_shared_folder_exist(shared):
    named = {word for page in PAGES for word in words_in_code(page) if word.startswith("../shared/")}
    assert named
    assert not [word for word in named if not (shared / word.removeprefix("../shared/")).exists()]


@pytest.mark.parametrize("page", USERS_PAGES)
def test_users_pages_leave_out_the_benchmarks_words_and_diary(page):
    banned = r"\.\./shared|yardstick|\bjudge[sd]?\b|oracle|\bat\s+hand\b|could\s+not\s+be\s+downloaded|untried"
    assert not re.findall(banned, text(page), re.I)


@pytest.mark.parametrize("page", [*PRESENT_PAGES, "benchmarks/README.md"])
def test_pages_use_the_public_names(page):
    assert "splatelier.core" not in text(page)
    assert not re.findall(r"\brules?\b", CODE.sub("", text(page)), re.I), "say renderer"
