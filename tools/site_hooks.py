"""MkDocs's hooks. The site gets its own copy of KaTeX, so that it works without a network."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

KATEX = Path(os.environ.get("KATEX", "/usr/share/javascript/katex"))


def on_post_build(config: Mapping[str, Any]) -> None:
    shutil.copytree(KATEX, Path(config["site_dir"], "katex"), dirs_exist_ok=True)
