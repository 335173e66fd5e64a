"""Threads, signals, forks, the command, and C code in the same process."""

import ctypes
import multiprocessing
import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jitweld as jw
import pytest


def test_threads_write_to_one_array_and_lose_nothing():
    table, total = jw.zeros((40, 2000)), jw.zeros(())

    def fill(row):
        table[row][:] = row
        total.__iadd__(table[row].mean())
        return float(table[row, 7])

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(fill, range(40))) == list(range(40))
    assert (table[:, -1].tolist(), float(total)) == (list(range(40)), 780)


def test_other_threads_run_while_one_waits(run_python):
    script = """if True:
        import sys, threading, time, jitweld as jw
        x, go, seen = jw.arange(4000.0), threading.Event(), []
        jw.eval(x)
        other = threading.Thread(target=lambda: go.wait() and seen.append(1))
        other.start()
        sys.setswitchinterval(1000)
        go.set()
        patience = time.monotonic() + 60  # a busy machine may be slow to schedule the other
        while not seen and time.monotonic() < patience:
            float(jw.sin(x[:, None] * x).sum())
        print(seen)"""
    assert run_python("-c", script) == "[1]\n"


INTERRUPTED = """if True:
    import os, signal, threading, jitweld as jw
    {setup}
    endless = jw.loop(lambda _, x: jw.sin(x) + 1, {passes}, jw.zeros({width}))
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        print(round(float(endless.max()), 3))
    except KeyboardInterrupt:
        print("interrupted", (jw.ones(3) + 1).shape)
"""


def test_ctrl_c_ends_a_wait(run_python):
    script = INTERRUPTED.format(setup="", passes=2**31 - 1, width=64)
    assert run_python("-c", script) == "interrupted (3,)\n"


def test_a_handler_that_raises_nothing_lets_the_wait_go_on(run_python):
    setup = "signal.signal(signal.SIGINT, lambda *_: print('handled'))"
    script = INTERRUPTED.format(setup=setup, passes=2**22, width=16)
    assert sorted(run_python("-c", script).split()) == ["1.935", "handled"]


@pytest.mark.parametrize(
    "work",
    [
        "float(jw.arange(9999.0).sum())",
        "jw.grad(lambda x: time.sleep(0.001) or x)(1.0)",
        "jw.loop(lambda _, x: time.sleep(0.001) or x, 2, 1.0)",
    ],
)
def test_a_daemon_thread_may_be_at_work_at_exit(run_python, work):
    script = f"""if True:
        import threading, time, jitweld as jw
        begun = threading.Event()
        def work():
            while True:
                {work}
                begun.set()
        class Slow:
            def __del__(self, sleep=time.sleep): sleep(0.02)
        time.slow = Slow()
        threading.Thread(target=work, daemon=True).start()
        print(begun.wait())"""
    assert run_python("-c", script) == "True\n"


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_is_told_to_spawn():
    x = jw.arange(4) + 1
    jw.eval(x)
    with (
        multiprocessing.get_context("fork").Pool(1) as pool,
        pytest.raises(RuntimeError, match="spawn"),
    ):
        pool.apply(float, [x.sum()])
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(jw.square, [x]).tolist() == [1, 4, 9, 16]


def test_importing_is_quick_and_bfloat16_comes_on_need(run_python):
    script = """if True:
        import sys, jitweld as jw
        float(jw.ones(2).sum()), jw.__array_namespace_info__().dtypes(), jw.finfo(float)
        print("ml_dtypes" in sys.modules, jw.asarray([1.5], "bfloat16").dtype == jw.bfloat16)"""
    assert run_python("-c", script) == "False True\n"


def test_each_thread_has_its_own_device():
    found = []
    other = threading.Thread(target=lambda: (jw.use("cpu"), found.append(jw.ones(1).device)))
    before = jw.current_device()
    other.start()
    other.join()
    assert (found, jw.current_device()) == ([jw.Device("cpu")], before)


def test_c_code_keeps_its_defaults_scopes_and_errors():
    c = ctypes.CDLL(re.search(r"/\S+/libjitweld\.so\S*", Path("/proc/self/maps").read_text())[0])
    c.jw_begin.restype = c.jw_int.restype = c.jw_exp.restype = c.jw_cast.restype = ctypes.c_uint64
    scope, one = ctypes.c_uint64(c.jw_begin()), ctypes.c_uint64(c.jw_int(1))
    whole = ctypes.c_uint64(c.jw_cast(one, jw._c.JW_I32))
    c.jw_cast(one, 99)
    ours = jw.exp(jw.arange(2))
    with pytest.raises(ValueError):
        ours + jw.ones(3)
    assert c.jw_dtype_of(ctypes.c_uint64(c.jw_exp(whole))) == jw._c.JW_F32
    assert c.jw_error() == jw._c.JW_ERR_DTYPE
    c.jw_error_clear()
    c.jw_end(scope)
    assert (ours.dtype, ours[0].item()) == (jw.float64, 1)


def test_the_command_warms_a_scripts_kernels(run_python, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import jitweld as jw; float(jw.exp(jw.arange(9.0)).sum()); print(jw.counter('disk_hits'))"
    )
    settings = {"JITWELD_CACHE_DIR": str(tmp_path / "cache"), "JITWELD_JIT": "async"}
    run_python("-m", "jitweld", "warm", "--", sys.executable, script, **settings)
    assert int(run_python(script, **settings)) >= 1
