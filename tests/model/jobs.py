"""What holds for every job: when it may fail, and that one which was cut short can be completed."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from choice import choose
from disturbances import run_job
from forecast import Refusal
from world import Fault, Outcome, Words, World

from archive import Archive, empty_folder

# The copy of a header in a folder of parts, and the temporary file that a killed rewrap leaves in a tree.
WITHOUT_A_CHECKSUM = (".aes_cluster.header", "aes_cluster.key.age.aes_cluster-new")


def sometimes_compress(world: World) -> Words:
    """The short interval gives a job that is cut short some frames to hand over to the next."""
    if world.random.random() < 0.5:
        return []
    level = world.sometimes(0.3, "--compress-level", world.random.choice(["1", "6"]))
    return ["--compress", *level, *world.sometimes(0.5, "--checkpoint-interval", "0.001")]


def judge(world: World, name: str, outcome: Outcome, refusals: Sequence[Refusal]) -> None:
    """A job must fail if a refusal is certain. Unless it was disturbed, it must not fail without one."""
    if outcome.code == 0:
        for refusal in refusals:
            if refusal.is_certain:
                raise Fault(f"{name} exits 0, but must refuse: {refusal.reason}")
    elif not outcome.was_disturbed:
        reasons = [refusal.reason for refusal in refusals if outcome.code in refusal.codes]
        if not reasons:
            raise Fault(f"an undisturbed {name} exits {outcome.code}", *map(str, refusals))
        world.counts["foreseen refusals"][reasons[0]] += 1


def see_through(
    world: World,
    name: str,
    arguments: Words,
    output: Path,
    after_a_failure: Callable[[], object] = lambda: None,
) -> Outcome:
    """Runs a job until its output is there, disturbing the first attempts. The caller checks the output."""
    logs = empty_folder(world, "timings")
    timings = world.sometimes(0.3, "--timings", logs / "log.h5")
    arguments = [*arguments, *timings]
    outcome = run_job(world, name, arguments, 0.5)
    judge(world, name, outcome, [])
    for chance_of_disturbance in (0.3, 0):
        if outcome.code == 0:
            break
        after_a_failure()
        is_published = output.exists() and "--force" not in arguments
        resume = world.sometimes(1 if is_published else 0.8, "--resume")
        outcome = run_job(world, name, [*arguments, *resume], chance_of_disturbance)
        judge(world, name, outcome, [Refusal("the job was done", (1,), False)] if is_published else [])
    if timings and outcome.code == 0:
        check_timing_logs(world, logs)
    return outcome


def check_timing_logs(world: World, folder: Path) -> None:
    """The last attempt's log has the name. Those of earlier attempts are beside it, and claim no success."""

    def number(log: Path, name: str) -> int:
        return int(world.tool("h5dump", "--attribute", name, log).partition("(0):")[2].split()[0])

    last = folder / "log.h5"
    if number(last, "exit_code") != 0 or any(
        number(log, "exit_code") == 0 for log in folder.glob("log.*.h5")
    ):
        raise Fault("a timing log has the wrong outcome")
    if number(last, "bytes") != max(0, number(last, "job_bytes") - number(last, "resumed_bytes")):
        raise Fault("a timing log counts an earlier attempt's work")


def sometimes_make_empty(world: World, output: Path, mode: int) -> None:
    """A job fills an empty folder, and opens it no further than it is."""
    if world.random.random() < 0.4:
        world.tool("mkdir", f"--mode={mode:o}", output)


def restore_some(world: World, archive: Archive) -> None:
    """Unlike Archive.check, this is disturbed, and may take only some of the files."""
    choice = choose(world, archive.contents)
    output = empty_folder(world, "next") / "restored"
    if not choice.listed:
        sometimes_make_empty(world, output, archive.contents[""].mode)
    name = "unpack" if archive.is_pack else "decrypt"
    see_through(world, name, archive.to_restore(output) + choice.options(world), output)
    chosen = replace(archive, contents=choice.of(archive.contents))
    # After an error the program may take the disk for one that cannot have holes, and write their zeros.
    chosen.check_restored(output, f"the output of {name}", may_fill_holes=True)


def check_checksums(world: World, folder: Path) -> None:
    """The file `sums` must be right, and have a line for each file in `folder` that a reader needs."""
    if world.run("sha256sum", "--check", "--strict", "--quiet", "sums").code != 0:
        raise Fault("the checksums are wrong")
    files = sum(path.is_file() and path.name not in WITHOUT_A_CHECKSUM for path in folder.rglob("*"))
    lines = (world.folder / "sums").read_bytes().count(b"\n")
    if lines != files:
        raise Fault("the checksums list other files than there are", f"{lines} lines for {files} files")
