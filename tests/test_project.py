"""The project as it is installed and documented."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from importlib import import_module
from pathlib import Path

import click
import pytest

from streams.cli.main import streams as root
from streams.cli.reference import page
from streams.formats.registry import FORMATS
from tests.formats.contract import Contract
from tests.harness import COMMAND

ROOT = Path(__file__).parents[1]
DOCS = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]


def commands(group):
    for command in group.commands.values():
        yield command
        yield from commands(command) if isinstance(command, click.Group) else ()


def test_every_command_has_an_example():
    assert [command.name for command in commands(root) if "Example: " not in command.help] == []


def test_help_imports_nothing_heavy():
    run = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "load", "--help"], capture_output=True, text=True
    )
    assert "--skip-lines" in run.stdout
    assert not re.findall(r"\| +(polars|pyarrow|numpy|chdb|faust|lxml)$", run.stderr, re.MULTILINE)


def test_the_reference_page_is_current():
    assert (ROOT / "docs/options.md").read_text() == page(), "run `make reference`"


def test_links_in_the_docs_lead_somewhere():
    links = [(doc, link) for doc in DOCS for link in re.findall(r"\]\((?!http)([\w./-]+\.md)", doc.read_text())]
    assert links
    assert [(doc.name, link) for doc, link in links if not (doc.parent / link).exists()] == []


def test_every_format_of_records_takes_the_shared_contract():
    def tested(kind):
        return {getattr(kind, "format", None)}.union(*map(tested, kind.__subclasses__()))

    for path in (ROOT / "tests/formats").glob("test_*.py"):
        import_module(f"tests.formats.{path.stem}")
    assert set(FORMATS) - tested(Contract) == {"wholeFile"}


def test_the_demo_ends_with_no_rejects(tmp_path):
    environment = os.environ | {
        "DEMO_DIR": str(tmp_path / "demo"),
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    }
    out = subprocess.run(
        ["sh", "examples/demo.sh"], cwd=ROOT, env=environment, capture_output=True, text=True, check=True
    ).stdout
    assert "read 5 = loaded 2 + rejected 3" in out
    assert "read 5 = loaded 5 + rejected 0" in out


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_it_works_once_installed_outside_the_checkout(tmp_path, way):
    """The dependencies are those of the tests' own environment, which was installed from the same pyproject.toml."""

    def run(*command, **arguments):
        return subprocess.run(
            list(map(str, command)), check=True, capture_output=True, text=True, cwd=tmp_path, **arguments
        ).stdout

    source = tmp_path / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "streams-work"))
    if way == "wheel":
        run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", "dist", source)
        (package,) = (tmp_path / "dist").iterdir()
    else:
        for step in (
            ["init"],
            ["add", "."],
            ["-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "All"],
        ):
            run("git", "-C", source, *step)
        package = f"git+file://{source}"
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--target", "site", package)
    shutil.rmtree(source)
    # Without `site`, Python does not see the checkout's own editable install.
    environment = os.environ | {"PYTHONPATH": f"{tmp_path / 'site'}:{sysconfig.get_path('purelib')}"}
    loaded = run(
        sys.executable, "-S", "site/bin/streams", "load", ROOT / "examples/orders_2027-03-01.csv", env=environment
    )
    assert "4 rows loaded into orders" in loaded
    schemas = run(
        sys.executable, "-S", "-c", "from streams.bus import messages; print(messages._FOLDER)", env=environment
    )
    assert schemas.strip() == str(tmp_path / "site/streams/schemas")
