"""The command line. matplotlib takes a second to load, so only the commands that draw import it."""

import argparse
import os
import shlex
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from .config import LAUNCHERS, read_study
from .errors import StudyError, UsageError
from .files import check_outputs, write_whole
from .log import Log, read_log
from .runner import Site, launch_rows, run_study
from .tables import as_csv
from .units import parse_count, parse_rate, parse_size

T = TypeVar("T")
MOST_NODES = 1024
STOPPED = 75


def _read_logs(paths: list[Path]) -> list[Log]:
    return [read_log(path) for path in {path.resolve(): path for path in paths}.values()]


def _run(arguments: argparse.Namespace) -> None:
    study = read_study(arguments.config)
    program = arguments.program
    site = Site(
        program=str(Path(program).absolute()) if os.sep in program else program,
        launcher=arguments.launcher or study.launcher,
        launcher_options=arguments.launcher_options,
        scratch=arguments.scratch.absolute(),
        timeout=arguments.timeout,
    )
    if not site.scratch.is_dir():
        raise UsageError(f"{arguments.scratch}: --scratch must be an existing folder")
    output = arguments.output or Path(arguments.config.stem)
    failed = run_study(study, site, output / "logs")
    if not arguments.measure_only and len(failed) < len(study.points):
        from .summary import write_summary

        write_summary(study, output)
        if launches := launch_rows(study, output / "logs"):
            write_whole(output / "launches.csv", as_csv(launches))
    if failed:
        raise StudyError(f"{len(failed)} of {len(study.points)} points failed; the same command retries them")
    print(f"{study.title}: the results are in {output}", file=sys.stderr)


def _report(arguments: argparse.Namespace) -> None:
    from .page import report_page
    from .plots import as_png, timeline_figure

    outputs = list(filter(None, (arguments.output, arguments.csv, arguments.timeline)))
    if not outputs:
        raise UsageError("give --output FILE.html, --csv FILE.csv or --timeline FILE.png")
    check_outputs(outputs)
    logs = _read_logs(arguments.logs)
    if arguments.timeline:
        if len(logs) > 1:
            raise UsageError("--timeline draws one log")
        write_whole(arguments.timeline, as_png(timeline_figure(logs[0])))
    if arguments.output:
        write_whole(arguments.output, report_page(logs))
    if arguments.csv:
        rows = [{"log": str(log.path), "input": log.settings.get("input", "")} | log.row() for log in logs]
        write_whole(arguments.csv, as_csv(rows))


def _predict(arguments: argparse.Namespace) -> None:
    from .forecast import Question, forecast, kernel_text
    from .model import Node

    check_outputs(filter(None, (arguments.csv, arguments.plot)))
    if arguments.kernels:
        print(kernel_text(arguments.kernels))
    if not arguments.logs:
        if not arguments.kernels or arguments.csv or arguments.plot:
            raise UsageError("give timing logs to fit the model to")
        return
    node = None
    if arguments.node_rates:
        if len(arguments.node_rates) != 3 or arguments.node_logs:
            raise UsageError("--node-rates takes three rates, READ,COMPUTE,WRITE, in place of --node-logs")
        read, compute, write = (1 / rate for rate in arguments.node_rates)
        node = Node(read, compute, write, sync=0)
    question = Question(arguments.nodes, arguments.links, arguments.file_system, arguments.size, node)
    logs, node_logs, storage_logs, checks = map(
        _read_logs, (arguments.logs, arguments.node_logs, arguments.storage_logs, arguments.check)
    )
    answer = forecast(logs, node_logs, storage_logs, checks, question)
    print(answer.text, end="")
    if arguments.csv:
        write_whole(arguments.csv, as_csv(answer.rows))
    if arguments.plot:
        from .curves import prediction_figure
        from .plots import as_png

        write_whole(arguments.plot, as_png(prediction_figure(answer.rows)))


def _one(parse: Callable[[str], T]) -> Callable[[str], T]:
    def checked(text: str) -> T:
        try:
            return parse(text)
        except (UsageError, ValueError) as error:
            raise argparse.ArgumentTypeError(str(error)) from error

    return checked


def _several(parse: Callable[[str], T]) -> Callable[[str], list[T]]:
    return _one(lambda text: [parse(item) for item in text.split(",")])


def _add_run(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(action=_run)
    add = parser.add_argument
    add("config", type=Path, help="a file like those in configs/studies")
    add("--output", type=Path, metavar="FOLDER", help="default: the configuration's name")
    add(
        "--program",
        default=os.environ.get("AES_CLUSTER") or "aes_cluster",
        help="default: $AES_CLUSTER, else aes_cluster",
    )
    add("--launcher", choices=LAUNCHERS, help="default: the configuration's")
    add("--launcher-options", type=_one(shlex.split), default=[], metavar="=WORDS", help="for the launcher")
    add("--scratch", type=Path, default=Path(), metavar="FOLDER", help="for inputs and outputs; default: .")
    add("--timeout", type=_one(parse_count), metavar="SECONDS", help="for each run")
    add("--measure-only", action="store_true", help="leave the tables and plots to a later run")


def _add_report(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(action=_report)
    parser.add_argument("logs", type=Path, nargs="+", metavar="FILE.h5")
    parser.add_argument("--output", type=Path, metavar="FILE.html", help="the page")
    parser.add_argument("--csv", type=Path, metavar="FILE.csv", help="one row for each log")
    parser.add_argument("--timeline", type=Path, metavar="FILE.png", help="the timeline of one log")


def _add_predict(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(action=_predict)
    add = parser.add_argument
    add("logs", type=Path, nargs="*", metavar="FILE.h5", help="to fit; one must be scatter with --no-overlap")
    add(
        "--nodes",
        type=_several(lambda text: parse_count(text, 1, MOST_NODES)),
        default="1,2,4,8,16,64,256,1024",
        help="default: %(default)s",
    )
    add("--links", type=_several(parse_rate), default="1gbit,10gbit,100gbit", help="default: %(default)s")
    add("--file-system", type=_several(parse_rate), default="10GB/s", help="in all; default: %(default)s")
    add("--size", type=_one(parse_size), help="default: the largest fitted")
    for option, meaning in (
        ("--node-logs", "take a node's speed of reading, compute and writing from these instead"),
        ("--storage-logs", "fit the shared file system to these, which used posix or mpiio"),
        ("--check", "compare the model with these, which it is not fitted to"),
    ):
        add(option, type=Path, nargs="+", default=[], metavar="FILE.h5", help=meaning)
    add("--node-rates", type=_several(parse_rate), metavar="READ,COMPUTE,WRITE", help="or give those speeds")
    add("--kernels", type=Path, nargs="+", metavar="FILE.json", help="MAX and SUM, from bench --json")
    add("--csv", type=Path, metavar="FILE.csv")
    add("--plot", type=Path, metavar="FILE.png")


def main(words: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="aes-cluster-study", description="Where does the time go, and would more GPUs help?"
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    _add_run(commands.add_parser("run", help="measure a study, or continue it"))
    _add_report(commands.add_parser("report", help="turn timing logs into one page"))
    _add_predict(commands.add_parser("predict", help="extend timing logs to other clusters"))
    arguments = parser.parse_args(words)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that Slurm's time limit cleans up too
    try:
        arguments.action(arguments)
    except KeyboardInterrupt:
        print(f"{parser.prog}: stopped; the same command continues", file=sys.stderr)
        return STOPPED
    except StudyError as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return error.exit_code
    except OSError as error:
        subject = f"{error.filename}: " if error.filename else ""
        print(f"{parser.prog}: {subject}{error.strerror or error}", file=sys.stderr)
        return 1
    return 0
