"""Ways to cut a job short: kills, signals and failing system calls."""

from dataclasses import replace

from snapshot import take_snapshot
from world import Fault, Outcome, Words, World

# strace counts each call in each thread by itself. The number is about how often a thread makes that call.
NAMING_CALLS = {"?renameat,renameat2": 4, "?rename,renameat2": 2, "unlinkat": 3, "?unlink,unlinkat": 3}
WRITING_CALLS = {
    **NAMING_CALLS,
    "pwrite64,pwritev": 8,
    "fsync,fdatasync": 5,
    "syncfs": 2,
    "mkdirat": 4,
    "linkat,symlinkat": 2,
    "ftruncate,fallocate": 2,
    "fchmod,fchown": 8,
    "utimensat": 8,
    "setxattr,lsetxattr,fsetxattr": 2,
}
# lseek is not among these: if it fails, a pack rightly stores a file's holes as zeros.
READING_CALLS = {
    "pread64,preadv": 20,
    "getdents64": 12,
    "statx": 60,
    "readlinkat": 2,
    "getxattr,lgetxattr,fgetxattr": 8,
    "listxattr,llistxattr,flistxattr": 12,
}
KILLED = 137
# 127 is from the loader, whose calls may fail too. A crash is not among these.
CODES_OF_A_DISTURBED_JOB = (0, 1, 2, 3, 4, 75, 127, KILLED)


def inject(calls: str, effect: str) -> Words:
    return ["strace", "-f", "-qq", "-o", "strace.log", f"--trace={calls}", f"--inject={calls}:{effect}"]


def inject_at_random(world: World, table: dict[str, int], effect: str, may_last: bool = False) -> Words:
    calls = world.random.choice(list(table))
    onwards = "+" if may_last and world.random.random() < 0.3 else ""
    return inject(calls, f"{effect}:when={world.random.randint(1, table[calls])}{onwards}")


def kill_at_any_call(world: World) -> Words:
    return [world.killer, str(world.random.randint(1, world.random.choice([30, 60, 150])))]


def kill_while_renaming(world: World) -> Words:
    return inject_at_random(world, NAMING_CALLS, "signal=KILL")


def stop_signal(world: World) -> Words:
    return inject_at_random(world, WRITING_CALLS, "signal=TERM")


def full_disk(world: World) -> Words:
    return inject_at_random(world, WRITING_CALLS, "error=ENOSPC", may_last=True)


def failing_disk(world: World) -> Words:
    return inject_at_random(world, WRITING_CALLS | READING_CALLS, "error=EIO", may_last=True)


def unreadable_original(world: World) -> Words:
    paths = [path for path, entry in take_snapshot(world.data).items() if entry.kind in ("file", "folder")]
    calls = world.random.choice(["pread64,preadv,getdents64", "openat,getxattr,lgetxattr,fgetxattr"])
    return [*inject(calls, "error=EIO"), "-P", world.data / world.random.choice(paths)]


WEIGHTS = {
    kill_at_any_call: 4,
    kill_while_renaming: 3,
    stop_signal: 1,
    full_disk: 2,
    failing_disk: 4,
    unreadable_original: 1,
}


def run_job(world: World, name: str, arguments: Words, chance_of_disturbance: float) -> Outcome:
    """A job that ends before its disturbance is due counts as undisturbed."""
    log = world.folder / "strace.log"
    log.write_bytes(b"")
    (disturbance,) = world.random.choices(list(WEIGHTS), list(WEIGHTS.values()))
    prefix = disturbance(world) if world.random.random() < chance_of_disturbance else []
    outcome = world.run(*prefix, world.program, *arguments, "--quiet")
    has_struck = any(sign in log.read_bytes() for sign in (b"(INJECTED)", b"SIGTERM", b"SIGKILL"))
    if prefix and (has_struck or outcome.code == KILLED):
        outcome = replace(outcome, was_disturbed=True)
        world.counts["disturbances that struck"][disturbance.__name__] += 1
    world.counts[f"{name} jobs"][f"{'disturbed, ' if outcome.was_disturbed else ''}exit {outcome.code}"] += 1
    world.counts["options"].update(str(word) for word in arguments if str(word).startswith("--"))
    if outcome.was_disturbed and outcome.code not in CODES_OF_A_DISTURBED_JOB:
        raise Fault(f"a disturbed {name} exits {outcome.code}")
    return outcome
