"""python3 -m gaussgap COMMAND. The exit status is 0, or 2 for a bad file or request."""

import argparse
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import fields
from pathlib import Path

import h5py
import numpy as np

from . import exports, figures, posterior_tables, tables
from .errors import ResultError
from .opening import open_result
from .report import report
from .result import Run
from .sweep import Sweep
from .table_formats import FORMATS
from .thesis_table import comparison_table

_Results = list[Run | Sweep]
_TABLE_SUFFIXES = {".csv": "csv", ".md": "markdown", ".tex": "latex"}


def _a_run(result: Run | Sweep) -> Run:
    if isinstance(result, Sweep):
        raise ResultError(f"{result.path} is a sweep; choose one of its runs with --member")
    return result


def _output(arguments: argparse.Namespace, suffix: str) -> Path:
    """Where to write; by default beside the result."""
    result: Path = arguments.results[0]
    member = "" if arguments.member is None else f".{arguments.member}"
    return _writable(arguments.output or result.with_name(result.stem + member + suffix))


def _writable(path: Path) -> Path:
    if path.is_file() and h5py.is_hdf5(path):
        with h5py.File(path) as file:
            if "gaussgap_version" in file.attrs:
                raise ResultError(f"{path} is a result file, and will not be overwritten")
    if not path.parent.is_dir():
        raise ResultError(f"cannot write {path}: there is no folder {path.parent}")
    return path


def _plot(results: _Results, arguments: argparse.Namespace) -> Path | None:
    (result,) = results
    if arguments.list:
        print("\n".join(figures.kinds_for(result)))
        return None
    path = _output(arguments, ".gif" if arguments.kind == figures.ANIMATION else ".png")
    form = path.suffix.lower().removeprefix(".")
    kind = arguments.kind or (figures.ANIMATION if form == "gif" else None)
    given = {field.name: getattr(arguments, field.name) for field in fields(figures.Options)}
    given["where"] = dict(arguments.where)
    path.write_bytes(figures.render(result, kind, figures.Options(**given), form))
    return path


def _runs_of(result: Run | Sweep, where: dict[str, str]) -> list[Run]:
    if isinstance(result, Run):
        return [result]
    ended = result.matching(where) & (result.columns["status"] != "pending")
    return [result.member(number) for number in np.flatnonzero(ended).tolist()]


def _chosen_table(results: _Results, arguments: argparse.Namespace) -> tables.Table:
    first, where = results[0], dict(arguments.where)
    kind = arguments.kind
    if kind is None and len(results) == 1 and (isinstance(first, Sweep) or arguments.columns):
        kind = "summary"
    if kind is None:
        alone = len(results) == 1 and "posterior" in first and "w2" not in first
        own = "constrained" if "posterior/constrained" in first else "intervals"
        kind = own if alone else "thesis"
    if arguments.columns and kind != "summary":
        raise ResultError("--columns belongs to the summary of one result")
    if where and not any(isinstance(result, Sweep) for result in results):
        raise ResultError("--where chooses among the members of a sweep")
    if kind in ("thesis", "printed"):
        runs = [run for each in results for run in _runs_of(each, where)]
        return comparison_table(runs, with_printed=kind == "printed")
    if len(results) > 1:
        raise ResultError(f"--kind {kind} takes one result")
    if kind == "intervals":
        return posterior_tables.intervals_table(_a_run(first))
    if kind == "constrained":
        return posterior_tables.constrained_table(_a_run(first))
    rows = first.matching(where) if isinstance(first, Sweep) else None
    return tables.summary_table(first, arguments.columns, rows)


def _table(results: _Results, arguments: argparse.Namespace) -> Path | None:
    table = _chosen_table(results, arguments)
    if arguments.output is None:
        print(FORMATS[arguments.format or "markdown"](table), end="", flush=True)
        return None
    path = _output(arguments, "")
    form = arguments.format or _TABLE_SUFFIXES.get(path.suffix.lower())
    if form is None:
        raise ResultError(f"{path} does not end in {', '.join(_TABLE_SUFFIXES)}; give --format")
    path.write_text(FORMATS[form](table), encoding="utf-8")
    return path


def _report(results: _Results, arguments: argparse.Namespace) -> Path:
    path = _output(arguments, ".html")
    path.write_text(report(results[0]), encoding="utf-8")
    return path


def _xdmf(results: _Results, arguments: argparse.Namespace) -> Path:
    path = _output(arguments, ".xdmf")
    exports.write_xdmf(_a_run(results[0]), path, _writable(path.with_name(f"{path.name}.h5")))
    return path


def _arviz(results: _Results, arguments: argparse.Namespace) -> Path:
    path = _output(arguments, ".nc")
    draws = exports.draws(_a_run(results[0]), arguments.method)
    draws.to_netcdf(path, group="posterior", engine="h5netcdf")
    return path


def _setting(words: str) -> tuple[str, str]:
    key, equals, value = words.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{words!r} is not KEY=VALUE")
    return key.strip(), value.strip()


def _add_where(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--where",
        type=_setting,
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="only the members with this value of a swept key; may be repeated",
    )


def _add_plot_options(parser: argparse.ArgumentParser) -> None:
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.epilog = "kinds:\n" + "\n".join(
        f"  {name:<13}{kind.caption}" for name, kind in figures.KINDS.items()
    )
    add = parser.add_argument
    add("--kind", choices=figures.KINDS, metavar="KIND", help="default: the most telling one")
    add("--list", action="store_true", help="print the kinds that this result has data for")
    add("--title", help="default: the case's; an empty one leaves it out")
    add("--scale", choices=("linear", "log"), help="of the values; default: by their range")
    add("--until", type=float, metavar="T", help="the last time to draw")
    add(
        "--time", type=float, metavar="T", help="draw the snapshot nearest to it; default: the last"
    )
    add("--axes", type=int, nargs="+", default=(), metavar="K", help="the coordinates to draw")
    add("--x", metavar="KEY", help="the swept key along the horizontal axis")
    add("--by", metavar="KEY", help="the swept key along a heat map's vertical axis")
    add(
        "--y",
        nargs="+",
        default=(),
        metavar="COLUMN",
        help="the columns of the summary to draw, or ratios such as bound.upper/w2.continuum",
    )
    add("--facet", metavar="KEY", help="one panel for each value of this swept key")
    _add_where(parser)
    add("--dpi", type=int, help="dots an inch; default: 200, or 100 in an animation")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "python3 -m gaussgap", description="Figures, tables and reports from result files."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        name: str, action: Callable[..., Path | None], purpose: str, output: str, many: bool = False
    ) -> argparse.ArgumentParser:
        own = commands.add_parser(name, help=purpose, description=purpose)
        own.set_defaults(action=action)
        own.add_argument("results", type=Path, nargs="+" if many else 1, metavar="RESULT.h5")
        own.add_argument("-o", "--output", type=Path, metavar="FILE", help=output)
        own.add_argument("--member", type=int, metavar="N", help="take this one run of a sweep")
        return own

    _add_plot_options(
        command("plot", _plot, "Draw one figure", ".png, .pdf, .svg or .gif; default: RESULT.png")
    )
    table = command(
        "table", _table, "Tabulate final values", ".csv, .md or .tex; default: print", many=True
    )
    table.add_argument(
        "--kind",
        choices=("thesis", "printed", "summary", "intervals", "constrained"),
        help="Table 5.4 of several runs, the same beside the thesis's printed values, a sweep's "
        "members, the coefficients of [posterior], or the parameters of its Stan program",
    )
    table.add_argument("--format", choices=FORMATS, help="default: by the file's suffix")
    table.add_argument("--columns", nargs="+", default=(), metavar="COLUMN", help="of the summary")
    _add_where(table)
    command("report", _report, "Write one self-contained HTML page", "default: RESULT.html")
    command("xdmf", _xdmf, "Write a sidecar for ParaView", "default: RESULT.xdmf")
    arviz = command("arviz", _arviz, "Export draws for ArviZ", "default: RESULT.nc")
    arviz.add_argument("--method", choices=exports.SOURCES, help="if there are several")
    return parser


def _selected(result: Run | Sweep, member: int | None) -> Run | Sweep:
    if member is not None:
        if isinstance(result, Run):
            raise ResultError(f"{result.path} is a single run; --member belongs to a sweep")
        result = result.member(member)
    if result.status == "partial":
        warnings.warn(f"{result.path} is partial; the same `gaussgap run` resumes it", stacklevel=1)
    elif result.status == "failed":
        what = "some members" if isinstance(result, Sweep) else "the run"
        warnings.warn(f"{what} of {result.path} failed", stacklevel=1)
    return result


def main(words: Sequence[str]) -> int:
    arguments = _parser().parse_args(words)
    try:
        with ExitStack() as files, warnings.catch_warnings(record=True) as remarks:
            results = []
            for path in arguments.results:
                result = open_result(path)
                files.callback(result.close)
                results.append(_selected(result, arguments.member))
            written = arguments.action(results, arguments)
    except BrokenPipeError:
        # The reader has seen enough; this keeps the interpreter's last flush quiet.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (ResultError, OSError) as error:
        print(f"gaussgap: {error}", file=sys.stderr)
        return 2
    for remark in dict.fromkeys(str(remark.message) for remark in remarks):
        print(f"gaussgap: warning: {remark}", file=sys.stderr)
    if written is not None:
        print(f"Wrote {written}", file=sys.stderr)
    return 0
