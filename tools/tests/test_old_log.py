from pathlib import Path

from conftest import Command

from aes_cluster_study.log import read_log

OLD_LOG = Path(__file__).resolve().parents[2] / "tests/golden/31210bc/timings.h5"


def test_a_log_of_the_first_release_opens(study: Command) -> None:
    log = read_log(OLD_LOG)
    assert (log.ranks, log.size, log.io) == (2, 408894, "mpiio")
    assert sum(log.rank_bytes) == log.size
    assert len(log.events) > 0
    row = log.row()
    assert (row["compress"], row["expand"], row["compressor"], row["compression_ratio"]) == (0, 0, "none", 1)
    study("report", OLD_LOG, "--output", "page.html")
    assert "timings.h5" in Path("page.html").read_text()
