"""Calls among other threads, signals, fork and the end of the interpreter."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from support import names_here

from aes_cluster.numpy import load_file, save_file

SMALL = {"a": np.arange(10)}


def large(count):
    return dict.fromkeys("abcdefgh"[:count], np.zeros(1 << 28, np.uint8))


@contextmanager
def repeating(work, threads=1):
    ended = threading.Event()

    def repeat():
        while not ended.is_set():
            work()

    with ThreadPoolExecutor(threads) as pool:
        runs = [pool.submit(repeat) for _ in range(threads)]
        try:
            yield
        finally:
            ended.set()
    for run in runs:
        run.result()


def signal_during_a_save(number):
    """The signal comes from a Python thread, which can send it only while the call is without the lock."""
    unsent = [number]

    def look():
        if unsent and any(path.stat().st_blocks > 2048 for path in Path().glob("out.aes_cluster-partial-*")):
            os.kill(os.getpid(), unsent.pop())

    return repeating(look)


def test_a_call_lets_other_threads_run_and_answers_ctrl_c():
    save_file(SMALL, "out")
    with pytest.raises(KeyboardInterrupt), signal_during_a_save(signal.SIGINT):
        save_file(large(8), "out", sync=False)
    assert (names_here(), list(load_file("out"))) == (["out"], ["a"])


def test_the_handler_of_another_signal_may_save_the_same_file():
    before = signal.signal(signal.SIGUSR1, lambda *_: save_file({"last": SMALL["a"]}, "out"))
    try:
        with signal_during_a_save(signal.SIGUSR1):
            save_file(large(2), "out", sync=False)
    finally:
        signal.signal(signal.SIGUSR1, before)
    assert list(load_file("out")) == ["last"]


def test_a_file_that_is_saved_again_and_again_always_loads():
    save_file(SMALL, "out")
    with repeating(lambda: save_file(SMALL, "out", sync=False)):
        for _ in range(2000):
            assert load_file("out")["a"][9] == 9


@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_a_child_can_load_whatever_its_parents_threads_were_doing():
    save_file(SMALL, "out")
    with repeating(lambda: load_file("out"), threads=2):
        for _ in range(150):
            child = os.fork()
            if child == 0:
                signal.alarm(20)
                try:
                    os._exit(int(load_file("out")["a"][7]))
                finally:
                    os._exit(1)
            assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7


@pytest.mark.parametrize("size", [8, 60 << 20])
def test_a_daemon_thread_ends_quietly_and_leaves_no_partial_file(size):
    script = f"""if True:
        import threading, time, numpy, aes_cluster.numpy as ours
        def save():
            while True: ours.save_file({{"a": numpy.zeros({size}, "u1")}}, "out", sync=False)
        threading.Thread(target=save, daemon=True).start()
        time.sleep(0.2)"""
    ended = subprocess.run([sys.executable, "-c", script], check=False, capture_output=True, timeout=60)
    assert (ended.returncode, ended.stderr) == (0, b"")
    assert names_here() in ([], ["out"])
