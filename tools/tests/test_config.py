import os
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import Command

from aes_cluster_study.config import Study, read_study
from aes_cluster_study.units import parse_rate, parse_size, show_size

SHIPPED = sorted((Path(__file__).parents[2] / "configs/studies").glob("*.yaml"))
CONFIG = """\
title: A sweep
sweeps:
  weak:
    ranks: [1, 2]
    size-per-rank: 1M
    options: {no-overlap: [true, false], iv: 0010}
"""


def read(content: bytes) -> Study:
    Path("c.yaml").write_bytes(content)
    return read_study(Path("c.yaml"))


def test_a_sweep_is_the_product_of_its_lists() -> None:
    points = read(CONFIG.encode()).points
    assert [(point.ranks, point.size, point.options) for point in points] == [
        (1, 1 << 20, ("--iv=0010", "--no-overlap")),
        (1, 1 << 20, ("--iv=0010",)),
        (2, 2 << 20, ("--iv=0010", "--no-overlap")),
        (2, 2 << 20, ("--iv=0010",)),
    ]
    assert len({point.name for point in points}) == 4


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\r\n", "\r", "  \n\n", " # a\xa0note\n"])
def test_editors_do_not_change_the_meaning(encoding: str, line_end: str) -> None:
    assert read(CONFIG.replace("\n", line_end).rstrip().encode(encoding)) == read(CONFIG.encode())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("ranks:", "rank:", "c.yaml:4: unknown key 'rank'; did you mean ranks?"),
        ("[1, 2]", "[1, 0]", "c.yaml:4: '0' is not a whole number"),
        ("[1, 2]", "[]", "c.yaml:4: this list is empty"),
        ("1M", "1 megabyte", "c.yaml:5: '1 megabyte' is not a size"),
        ("1M", "", "c.yaml:5: expected one value"),
        ("1M", "1M\n    size: 2M", "needs one of size, size-per-rank and bench"),
        ("1M", "1M\n    ranks: 4", "c.yaml:6: 'ranks' is given twice"),
        ("1M", "1M\n    link: [1gbit, 2gbit]", "shape-link"),
        ("1M", "1\u200bM", "invisible character"),
        ("    ranks", "\tranks", "c.yaml:4: "),
        ("A sweep", '"A sweep', "c.yaml:1: while scanning a quoted scalar"),
        ("iv:", "output:", "the study sets 'output' itself"),
        ("weak:", "../weak:", "names files"),
        (CONFIG, "", "it is empty"),
        (CONFIG, "- a list", "c.yaml:1: expected lines of the form `name: value`"),
        ("A sweep", "[A sweep]", "c.yaml:1: expected one value here, but found a list"),
        ("1M", "{a: 1M}", "c.yaml:5: expected one value here, but found `name: value` pairs"),
        ("ranks:", "<<:", "unknown key '<<'; the keys here are ranks, size,"),
        ("    ranks", "\xa0\xa0\xa0\xa0repeats: 2\n    ranks", "c.yaml:4: replace the no-break space"),
        ("1M", "1M\x1a", "c.yaml:5: remove the control character U+001A"),
        ("A sweep", '"\\UFFFFFFFF"', "c.yaml:1: an escape or a directive is out of range"),
        ("sweeps:", "---\nsweeps:", "expected a single document"),
        (
            "sweeps:",
            "figures: {f: {title: F, x: rank, y: seconds}}\nsweeps:",
            "c.yaml:2: figure f: no column",
        ),
        (
            "sweeps:",
            "figures: {f: {title: F, x: size, y: seconds, series: compress}}\nsweeps:",
            "is a measured time, which names no runs; for the option, write compressor",
        ),
        (
            "sweeps:",
            "figures: {f: {title: F, x: size, y: seconds, published: {a: [[1, nan]]}}}\nsweeps:",
            "finite",
        ),
    ],
)
def test_a_mistake_is_named_and_nothing_runs(study: Command, old: str, new: str, message: str) -> None:
    Path("c.yaml").write_text(CONFIG.replace(old, new))
    assert message in study("run", "c.yaml", code=2)
    assert [path.name for path in Path().iterdir()] == ["c.yaml"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le", "utf-32"])
def test_another_encoding_is_named(study: Command, encoding: str) -> None:
    Path("c.yaml").write_bytes(CONFIG.replace("A sweep", "Étude").encode(encoding))
    assert "c.yaml: not UTF-8" in study("run", "c.yaml", code=2)


def test_an_alias_repeats_a_value() -> None:
    aliased = CONFIG.replace("weak:", "weak: &same") + "  again: *same\n"
    assert [point.sweep for point in read(aliased.encode()).points] == ["weak"] * 4 + ["again"] * 4


def refusal_under_a_memory_cap(config: str) -> str:
    """Runs the tool in a shell with 400 MB of address space, and returns its one line of error."""
    script = f'ulimit -v 400000; exec "$0" -m aes_cluster_study run {config} --launcher none --program false'
    # NumPy's BLAS reserves memory for each core.
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    words = ["bash", "-c", script, sys.executable]
    result = subprocess.run(words, env=environment, capture_output=True, text=True, timeout=60, check=False)
    assert result.returncode == 2, result.stderr
    [line] = result.stderr.splitlines()
    assert len(line) < 400
    return line


def with_sweeps(*sweeps: str) -> str:
    return "title: Large\nsweeps:\n" + "".join(f"  s{i}: {sweep}\n" for i, sweep in enumerate(sweeps))


def options(count: int, values: str) -> str:
    return "{" + ", ".join(f"{'x' * length}: {values}" for length in range(1, count + 1)) + "}"


HUNDRED = str(list(range(1, 101)))
TOO_LARGE = {
    "alias bomb": (
        "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60)),
        "counting what aliases repeat",
    ),
    "alias of itself": ("sweeps: &a {s: *a}", "inside the value that it refers to"),
    "unknown alias": ("title: *" + "a" * 100_000, "undefined alias"),
    "brackets": ("[" * 200_000, "nested more than 20 deep"),
    "dashes": ("- " * 100_000, "nested more than 20 deep"),
    "long list": ("-\n" * 100_000, "keys and values"),
    "long text": (CONFIG.replace("1M", "1" * 200_000), "longer than 4096 characters"),
    "large file": (CONFIG + "#" * 1_000_000, "too large"),
    "options": (with_sweeps(f"{{size: 1M, options: {options(60, '[a, b]')}}}"), "combinations"),
    "bench options": (with_sweeps(f"{{bench: {options(60, '[a, b]')}}}"), "combinations"),
    "fixed options": (with_sweeps(f"{{size: 1M, options: {options(101, 'a')}}}"), "more than 100 options"),
    "one sweep": (
        with_sweeps(f"{{size: {HUNDRED}, ranks: {HUNDRED}, options: {{threads: {HUNDRED}}}}}"),
        "combinations",
    ),
    "many sweeps": (
        with_sweeps(*[f"{{size: {HUNDRED}, ranks: {HUNDRED}}}"] * 40),
        "c.yaml:4: with this sweep",
    ),
    "repeats": (with_sweeps(f"{{size: {HUNDRED}, repeats: 1000000}}"), "lower repeats"),
    "warm-ups": (with_sweeps(f"{{size: {HUNDRED}, warm-up: 1000000}}"), "lower repeats or warm-up"),
}


@pytest.mark.parametrize("name", TOO_LARGE)
def test_no_configuration_takes_much_time_or_memory(name: str) -> None:
    content, cause = TOO_LARGE[name]
    Path("c.yaml").write_text(content)
    assert cause in refusal_under_a_memory_cap("c.yaml")
    assert [path.name for path in Path().iterdir()] == ["c.yaml"]


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("/dev/zero", "too large"),
        ("<(yes 'title: a' 2>&-)", "too large"),
        ("/dev/null", "it is empty"),
        (".", "Is a directory"),
    ],
)
def test_what_is_not_a_file_is_named(config: str, cause: str) -> None:
    assert cause in refusal_under_a_memory_cap(config)


def test_a_configuration_may_come_through_a_named_pipe() -> None:
    expected = read(CONFIG.encode())
    os.mkfifo("pipe")
    with subprocess.Popen(["sh", "-c", "sleep 0.2; cat c.yaml >pipe"]):
        assert read_study(Path("pipe")) == expected


def test_a_signal_ends_the_wait_for_a_named_pipe() -> None:
    os.mkfifo("pipe")
    words = [sys.executable, "-m", "aes_cluster_study", "run", "pipe"]
    # The writer's end opens only once the tool has opened its own.
    with subprocess.Popen(words) as tool, Path("pipe").open("wb"):
        tool.terminate()
        assert tool.wait(timeout=10) == 75


def test_inputs_that_cannot_fit_are_not_begun(study: Command) -> None:
    Path("c.yaml").write_text(with_sweeps("{size: 1000000T}"))
    # With `false` as the program the study would stop at keygen, so a regression cannot fill the disk.
    assert "the inputs need" in study("run", "c.yaml", "--launcher=none", "--program=false", code=1)
    assert [path.name for path in Path().iterdir()] == ["c.yaml"]


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: path.stem)
def test_the_shipped_studies_are_valid(path: Path) -> None:
    study = read_study(path)
    assert study.figures
    assert len({point.name for point in study.points}) == len(study.points)


def test_units() -> None:
    assert [parse_size(text) for text in ("478", "4k", "256 MiB", "1GB")] == [478, 4096, 1 << 28, 1 << 30]
    assert [parse_rate(text) for text in ("1gbit", "10Gb/s", "10GB/s")] == [125e6, 1.25e9, 1e10]
    sizes = (478, 6_200_000, 1_400_000_000, 1 << 28, 1000 << 20)
    assert [show_size(size) for size in sizes] == ["478 B", "6.2 MB", "1.4 GB", "256 MiB", "1.05 GB"]
