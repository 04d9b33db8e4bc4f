"""Reads the manual's pages, and runs what they show."""

import re
import shlex
import subprocess
from pathlib import Path

DOCS = Path(__file__).resolve().parents[2] / "docs"
PAGES = {str(page.relative_to(DOCS)): page for page in sorted(DOCS.rglob("*.md"))}


def is_long(name):
    """Whether the page's commands take too long for CI. tests/long/pages.py runs those."""
    return name == "guide/installing.md" or name.startswith("benchmarks/")


def blocks(page):
    """The language and the text of each fenced block."""
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def script_of(page):
    """A block that begins with a file's name is saved, and any other case is run."""
    lines = []
    for number, (language, text) in enumerate(blocks(page)):
        named = re.match(r"(?:#|//) (\w+\.\w+)\n", text)
        if language == "sh":
            lines.append(text)
        elif language == "python":
            lines.append(f"python3 -c {shlex.quote(text)}")
        elif named or language == "toml":
            name = named[1] if named else f"example{number}.toml"
            lines.append(f"printf %s {shlex.quote(text)} > {name}")
            lines.append("" if named else f"gaussgap run {name}")
    return "\n".join(lines)


def run_script(script, folder, environment, **options):
    command = ["bash", "-eo", "pipefail", "-c", script]
    return subprocess.run(command, cwd=folder, env=environment, text=True, **options)
