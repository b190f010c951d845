"""Each test is a process of its own, since a library cannot be unloaded."""

import sys
import textwrap

import pytest

from tests.runtime.mini_onednn import onednn, program

PRELUDE = """
import ctypes, os, subprocess, sys, unittest, warnings
import mkldoctor
def execute(kernel): ctypes.CDLL("lib/libdnnl.so.2").execute(kernel.encode())
def names(trace): return [kernel.name for kernel in trace.kernels]
def reason(trace, what):
    try: trace.expect(what)
    except AssertionError as error: return str(error)
"""


def output_of(sandbox, code, *runner):
    script = sandbox.write("test_it.py", PRELUDE + textwrap.dedent(code))
    done = sandbox.run(sys.executable, *runner, script.name)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_trace_sees_only_its_block_and_leaves_things_as_they_were(sandbox):
    program(sandbox, "pooling")
    code = """
        execute("before")
        variables = dict(os.environ)
        with mkldoctor.trace() as t:
            print("mine")
            execute("eltwise")
            t.expect("onednn:eltwise")
            subprocess.run("./app")
        execute("after")
        assert sorted(names(t)) == ["eltwise", "pooling"] and os.environ == variables
        assert "it ran only" in reason(t, "onednn:convolution")
        assert "built-without" in reason(t, "mkl")
        assert t.report().status == "healthy"
        assert [(one.name, one.kind) for one in mkldoctor.loaded()] == [("oneDNN", "shared")]
    """
    assert output_of(sandbox, code) == "mine\n"


def test_a_child_whose_output_is_captured_prints_no_verbose_line(sandbox):
    program(sandbox, "pooling")
    code = """
        start = subprocess.Popen.__init__
        with mkldoctor.trace() as t:
            print(subprocess.check_output("./app"), subprocess.check_output(["./app"], env=dict(os.environ)))
            subprocess.run("./app > out", shell=True)
        print(os.path.getsize("out"), subprocess.Popen.__init__ is start)
    """
    assert output_of(sandbox, code) == "b'' b''\n0 True\n"


def test_traces_nest_and_survive_an_exception(sandbox):
    onednn(sandbox)
    code = """
        with mkldoctor.trace() as outer:
            try:
                with mkldoctor.trace() as inner:
                    execute("sum")
                    raise KeyError
            except KeyError:
                execute("concat")
        print(names(inner), sorted(names(outer)))
    """
    assert output_of(sandbox, code) == "['sum'] ['concat', 'sum']\n"


def test_too_late_is_not_reported_as_unused(sandbox):
    onednn(sandbox, "lib/libdnnl.so.2", "WITHOUT_SETTER")
    code = """
        execute("before")
        with mkldoctor.trace() as t:
            execute("eltwise")
        with warnings.catch_warnings(record=True) as caught:
            print(names(t), len(caught), reason(t, "onednn"))
    """
    output = output_of(sandbox, code)
    assert output.startswith("[] 1 could not see whether oneDNN ran: verbose mode can no longer be switched on")
    sandbox.variables["DNNL_VERBOSE"] = "1"
    assert output_of(sandbox, code).endswith("['eltwise'] 0 None\n")


def test_a_library_that_started_in_one_trace_is_still_heard_in_the_next(sandbox):
    onednn(sandbox, "lib/libdnnl.so.2", "WITHOUT_SETTER")
    code = """
        with mkldoctor.trace(): execute("eltwise")
        with mkldoctor.trace() as t: pass
        print(reason(t, "onednn"))
    """
    assert "[kernel-not-called]" in output_of(sandbox, code)


def test_output_that_is_taken_away_is_not_reported_as_unused(sandbox):
    onednn(sandbox)
    code = """
        with mkldoctor.trace() as t:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            execute("eltwise")
        print(reason(t, "onednn"))
    """
    assert output_of(sandbox, code).startswith("could not see")


def test_under_unittest(sandbox):
    onednn(sandbox)
    code = """
        class Test(unittest.TestCase):
            def test_it(self):
                with mkldoctor.trace() as t:
                    execute("eltwise")
                t.expect("onednn:eltwise")
                self.assertRaises(AssertionError, t.expect, "onednn:matmul")
                self.assertRaises(mkldoctor.InputError, t.expect, "blas")
                self.assertRaises(RuntimeError, mkldoctor.trace().expect, "mkl")
                print("ran")
    """
    assert output_of(sandbox, code, "-m", "unittest") == "ran\n"


@pytest.mark.parametrize("capture", ["fd", "sys", "no"])
def test_the_fixture_beside_pytests_capture(sandbox, capture):
    onednn(sandbox)
    code = """
        def test_first(mkldoctor_trace, capsys):
            execute("eltwise")
            print("mine")
            mkldoctor_trace.expect("onednn:eltwise")
            assert capsys.readouterr().out == "mine\\n"

        def test_second(mkldoctor_trace):
            execute("sum")
            assert names(mkldoctor_trace) == ["sum"]

        def test_block(capfd):
            with mkldoctor.trace() as t:
                execute("concat")
                os.write(1, b"mine")
            assert (names(t), capfd.readouterr().out) == (["concat"], "mine")
    """
    sandbox.variables["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    output = output_of(sandbox, code, "-m", "pytest", "-p", "mkldoctor.pytest_plugin", f"--capture={capture}")
    assert "3 passed" in output
    assert "dnnl_verbose" not in output


def test_the_plugin_imports_next_to_nothing(sandbox):
    code = "import sys, mkldoctor.pytest_plugin; print([name for name in sorted(sys.modules) if name[:4] == 'mkld'])"
    assert (
        sandbox.run(sys.executable, "-c", code).stdout
        == "['mkldoctor', 'mkldoctor.pytest_plugin', 'mkldoctor.version']\n"
    )
