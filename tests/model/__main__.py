"""Changes a folder at random, runs jobs on it, disturbs them, and holds what they store against a model.

Each round starts from nothing in a folder under $TMPDIR, and its seed is one more than the last round's.
A seed repeats a round's choices. Where a kill or an error strikes also depends on the program's threads.
"""

import argparse
import os
import secrets
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

from changes import populate
from pack_steps import PackSteps
from tree_steps import TreeSteps
from world import Counts, Fault, World, remove

from keys import make_keys

STEPS_IN_A_ROUND = 30


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 tests/model", description=__doc__)
    parser.add_argument("program", type=Path, help="the aes_cluster to test")
    parser.add_argument("--seconds", type=float, default=60, help="start no round after this; default: 60")
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**9), help="default: a random one")
    parser.add_argument("--killer", type=Path, help="the tests' kill_at_call; default: beside the program")
    parser.add_argument("--keep-going", action="store_true", help="go on with the next round after a fault")
    arguments = parser.parse_args()
    arguments.killer = arguments.killer or arguments.program.with_name("kill_at_call")
    for path in (arguments.program, arguments.killer):
        if not path.is_file():
            parser.error(f"{path} does not exist: build the program and its tests")
    return arguments


def play_round(world: World, seed: int) -> None:
    world.random.seed(seed)
    make_keys(world)
    populate(world)
    subjects = (TreeSteps(world), PackSteps(world))
    for number in range(1, STEPS_IN_A_ROUND + 1):
        # So a job that ends otherwise in a replay does not shift all the later choices.
        world.random.seed(f"{seed} {number}")
        steps = {step: weight for subject in subjects for step, weight in subject.steps().items()}
        (step,) = world.random.choices(list(steps), list(steps.values()))
        world.transcript.append(f"\n# Step {number}: {step.__name__}")
        world.counts["steps"][step.__name__] += 1
        step()


def report(world: World, seed: int, fault: Fault) -> None:
    text = "\n".join([*world.transcript, "", f"FAULT with seed {seed}: {fault.args[0]}", *fault.args[1:]])
    (world.folder / "transcript").write_text(text + "\n")
    print(text)
    print(f"The round's files and this transcript are in {world.folder}. To replay it:")
    print(
        f"  python3 {sys.argv[0]} {world.program} --killer {world.killer} --seed {seed} --seconds 0",
        flush=True,
    )


def main() -> int:
    arguments = parse_arguments()
    os.umask(0o022)
    counts: Counts = defaultdict(Counter)
    seed, started = arguments.seed, time.monotonic()
    print(f"The first seed is {seed}.", flush=True)
    while True:
        folder = Path(tempfile.mkdtemp(prefix=f"aes_cluster-model-{seed}-")).resolve()
        world = World(folder, arguments.program.resolve(), arguments.killer.resolve(), counts)
        try:
            play_round(world, seed)
            remove(folder)
        except Fault as fault:
            counts["faults"][fault.args[0]] += 1
            report(world, seed, fault)
        except Exception as error:
            error.add_note(f"The test itself failed, with seed {seed}, in {folder}.")
            raise
        seed += 1
        if time.monotonic() - started >= arguments.seconds or (
            "faults" in counts and not arguments.keep_going
        ):
            break
    for group, counter in sorted(counts.items()):
        print(f"{group}: {counter.total()}")
        print("".join(f"{count:9}  {name}\n" for name, count in sorted(counter.items())), end="")
    faults = counts["faults"].total()
    print(f"{seed - arguments.seed} rounds in {time.monotonic() - started:.0f} s, {faults} with a fault.")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
