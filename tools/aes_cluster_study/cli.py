"""The command line. matplotlib takes a second to load, so only the commands that draw import it."""

import argparse
import itertools
import os
import shlex
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from .bench import is_bench, read_bench
from .ceiling import Ceiling, ceilings_in, row_with_share
from .config import LAUNCHERS, read_study
from .errors import StudyError, UsageError
from .files import check_outputs, write_whole
from .fitting import Evidence, way_of
from .forecast import Question, forecast
from .kernel_times import kernel_text
from .launcher import Site
from .log import Log, read_log
from .model import SCATTER, Node
from .perfetto import trace_of
from .runner import launch_rows, run_study
from .tables import as_csv
from .units import parse_count, parse_rate, parse_ratio, parse_size

T = TypeVar("T")
MOST_NODES = 1024
STOPPED = 75


def _distinct(paths: list[Path]) -> list[Path]:
    return list({path.resolve(): path for path in paths}.values())


def _read_jobs(paths: list[Path]) -> list[Log]:
    """Passes over the files of benchmarks, which lie among a study's logs."""
    logs = [read_log(path) for path in _distinct(paths) if not is_bench(path)]
    if paths and not logs:
        raise StudyError(
            f"{paths[0]}: not a timing log of a job: it is a benchmark's file, which has no phases"
        )
    return logs


def _read_ceilings(paths: list[Path]) -> list[Ceiling]:
    return ceilings_in([row for path in _distinct(paths) if is_bench(path) for row in read_bench(path)[0]])


def _run(arguments: argparse.Namespace) -> None:
    study = read_study(arguments.config)
    program = arguments.program
    site = Site(
        program=str(Path(program).absolute()) if os.sep in program else program,
        launcher=arguments.launcher or study.launcher,
        launcher_options=arguments.launcher_options,
        scratch=arguments.scratch.absolute(),
        timeout=arguments.timeout,
        local_scratch=arguments.local_scratch and arguments.local_scratch.absolute(),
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
    from .page import report_page, scaling_figure
    from .plots import phases_figure, save_picture, timeline_figure

    pictures = list(filter(None, (arguments.timeline, arguments.phases, arguments.scaling)))
    outputs = list(filter(None, (arguments.output, arguments.csv, *pictures)))
    if not outputs:
        raise UsageError("give --output FILE.html, --csv FILE.csv, or a picture such as --timeline FILE.svg")
    check_outputs(outputs, arguments.logs, pictures)
    logs = _read_jobs(arguments.logs)
    ceilings = _read_ceilings(arguments.logs)
    if len(logs) > 1 and (arguments.timeline or arguments.phases):
        raise UsageError("--timeline and --phases draw one log")
    if arguments.scaling:
        figure = scaling_figure(logs, ceilings)
        if not figure:
            raise UsageError("--scaling needs whole jobs that differ in their ranks, size or link")
        save_picture(arguments.scaling, figure)
    for path, draw in ((arguments.timeline, timeline_figure), (arguments.phases, phases_figure)):
        if path:
            save_picture(path, draw(logs[0]))
    if arguments.output:
        write_whole(arguments.output, report_page(logs, ceilings))
    if arguments.csv:
        rows = [
            {"log": str(log.path), "input": log.settings.get("input", "")} | row_with_share(log, ceilings)
            for log in logs
        ]
        write_whole(arguments.csv, as_csv(rows))
    print(f"wrote {', '.join(map(str, outputs))}", file=sys.stderr)


def _trace(arguments: argparse.Namespace) -> None:
    check_outputs([arguments.output], arguments.logs)
    logs = _read_jobs(arguments.logs)
    write_whole(arguments.output, trace_of(logs))
    for log in logs:
        if (dropped := log.settings.get("dropped_events", "0")) != "0":
            print(f"{log.path}: the log lacks its last {dropped} events, so lanes end early", file=sys.stderr)


def _showing_storage(logs: list[Log]) -> list[Log]:
    """A study's folder has the logs of all its transports, and those from before it was given a link."""
    others = [log for log in logs if way_of(log) != SCATTER and log.link]
    if others and (count := len(logs) - len(others)):
        print(f"left out: {count} of the --storage-logs, which used scatter or have no link", file=sys.stderr)
    return others or logs


def _predict(arguments: argparse.Namespace) -> None:
    files = (arguments.logs, arguments.node_logs, arguments.storage_logs, arguments.check)
    pictures = list(filter(None, [arguments.plot]))
    check_outputs(
        filter(None, (arguments.csv, *pictures)), itertools.chain(*files, arguments.kernels), pictures
    )
    if arguments.kernels:
        print(kernel_text(arguments.kernels))
    if not arguments.logs and not arguments.storage_logs:
        if not arguments.kernels or arguments.csv or arguments.plot:
            raise UsageError("give timing logs to fit the model to")
        return
    node = None
    if arguments.node_rates:
        if len(arguments.node_rates) != 3 or arguments.node_logs:
            raise UsageError("--node-rates takes three rates, READ,COMPUTE,WRITE, in place of --node-logs")
        read, compute, write = (1 / rate for rate in arguments.node_rates)
        node = Node(read, compute, write, sync=0)
    logs, node_logs, storage_logs, checks = map(_read_jobs, files)
    storage_logs = _showing_storage(storage_logs)
    question = Question(
        arguments.nodes, arguments.links, arguments.file_system, arguments.size, arguments.ratios
    )
    answer = forecast(
        Evidence(logs, node_logs, storage_logs, node, arguments.compress_rate), checks, question
    )
    print(answer.text, end="")
    if arguments.csv:
        write_whole(arguments.csv, as_csv(answer.rows))
    if arguments.plot:
        from .curves import prediction_figure
        from .plots import save_picture

        save_picture(arguments.plot, prediction_figure(answer.rows))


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
    add("--local-scratch", type=Path, metavar="FOLDER", help="on each node's own disk, for per-node inputs")
    add("--timeout", type=_one(parse_count), metavar="SECONDS", help="for each run")
    add("--measure-only", action="store_true", help="leave the tables and plots to a later run")


def _add_report(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(action=_report)
    parser.epilog = "A picture is SVG, PDF or PNG, by its name."
    add = parser.add_argument
    add(
        "logs",
        type=Path,
        nargs="+",
        metavar="LOG",
        help="of jobs, and of bench --only storage as their ceiling",
    )
    add("--output", type=Path, metavar="FILE.html", help="the page")
    add("--csv", type=Path, metavar="FILE.csv", help="one row for each log")
    add("--scaling", type=Path, metavar="PICTURE", help="the page's curves")
    add("--phases", type=Path, metavar="PICTURE", help="the phases of one log, by rank")
    add("--timeline", type=Path, metavar="PICTURE", help="the timeline of one log")


def _add_trace(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(action=_trace)
    parser.add_argument("logs", type=Path, nargs="+", metavar="LOG")
    parser.add_argument("--output", type=Path, required=True, metavar="FILE.json", help="to open in Perfetto")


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
    add("--ratios", type=_several(parse_ratio), default=[], help="of compression; default: that of the logs")
    for option, meaning in (
        ("--node-logs", "take a node's speed of reading, compute and writing from these instead"),
        ("--storage-logs", "fit the shared file system to these, which used posix, mpiio or --per-node"),
        ("--check", "compare the model with these, which it is not fitted to"),
    ):
        add(option, type=Path, nargs="+", default=[], metavar="FILE.h5", help=meaning)
    add("--node-rates", type=_several(parse_rate), metavar="READ,COMPUTE,WRITE", help="or give those speeds")
    add("--compress-rate", type=_one(parse_rate), metavar="RATE", help="of one node, if no log compresses")
    add(
        "--kernels",
        type=Path,
        nargs="+",
        default=[],
        metavar="FILE.json",
        help="MAX and SUM, from bench --json",
    )
    add("--csv", type=Path, metavar="FILE.csv")
    add("--plot", type=Path, metavar="PICTURE", help="SVG, PDF or PNG, by its name")


def main(words: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="aes-cluster-study", description="Where does the time go, and would more GPUs help?"
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    _add_run(commands.add_parser("run", help="measure a study, or continue it"))
    _add_report(commands.add_parser("report", help="turn timing logs into one page"))
    _add_trace(commands.add_parser("trace", help="show the ranks and lanes of timing logs in Perfetto"))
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
