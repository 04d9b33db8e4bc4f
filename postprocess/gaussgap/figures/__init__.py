"""Drawing a figure of a result, and writing it in some format."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from ..errors import ResultError
from ..result import Run
from ..sweep import Sweep
from .endings import interruption_of
from .kinds import ANIMATION, KINDS, chosen_kind, kinds_for
from .sheet import STYLE, Options, Sheet

__all__ = ["ANIMATION", "KINDS", "Options", "kinds_for", "plot", "render"]

_STILL_FORMATS = ("png", "pdf", "svg", "jpg", "jpeg", "tif", "tiff")
_FRAME_MILLISECONDS = 120


@contextmanager
def _drawn(result: Run | Sweep, name: str | None, options: Options) -> Iterator[Sheet]:
    kind = chosen_kind(result, name, options)
    with matplotlib.style.context(["default", STYLE]):
        sheet = Sheet(result.title, options)
        if isinstance(result, Run) and result.status != "complete":
            sheet.interruption = interruption_of(result)
            sheet.notes.append(
                f"This run {'failed' if result.status == 'failed' else 'is partial'}."
            )
        kind.draw(sheet, result)
        sheet.finish()
        yield sheet


def plot(result: Run | Sweep, kind: str | None = None, **options: Any) -> Figure:
    """A matplotlib figure. The options are those of the command line, as keywords."""
    with _drawn(result, kind, Options(**options)) as sheet:
        figure: Figure = sheet.figure
        return figure


def _write_frames(sheet: Sheet, output: io.BytesIO) -> None:
    sheet.figure.set_dpi(sheet.options.dpi or 100)
    # The layout is settled once, with room for longer tick labels, so that the panels stand still.
    sheet.figure.get_layout_engine().set(w_pad=0.15)
    images = []
    for draw in sheet.frames:
        draw()
        sheet.figure.canvas.draw()
        sheet.figure.set_layout_engine("none")
        pixels = np.asarray(sheet.figure.canvas.buffer_rgba())[..., :3]
        images.append(Image.fromarray(pixels).quantize(method=Image.Quantize.FASTOCTREE))
    durations = [_FRAME_MILLISECONDS] * (len(images) - 1) + [1500]
    pauses = durations if len(images) > 1 else durations[0]
    images[0].save(output, "gif", save_all=True, append_images=images[1:], duration=pauses, loop=0)


def render(result: Run | Sweep, kind: str | None, options: Options, form: str) -> bytes:
    """The contents of a figure's file, whose suffix is `form`."""
    forms = ("gif",) if kind == ANIMATION else _STILL_FORMATS
    if form not in forms:
        raise ResultError(f"the name of this figure's file must end in .{', .'.join(forms)}")
    output = io.BytesIO()
    with _drawn(result, kind, options) as sheet:
        if kind == ANIMATION:
            _write_frames(sheet, output)
        else:
            sheet.figure.savefig(output, format=form, dpi=options.dpi or 200)
    return output.getvalue()
