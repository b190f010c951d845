"""Libraries that Python opens through ctypes or cffi. The real import says what is right."""

import textwrap

import pytest

import mkldoctor
from mkldoctor.atlas.releases import releases
from tests.load.mini_mkl import DISPATCHER, OPEN_BESIDE
from tests.sandbox import text_of

REQUIRED = {
    "plain": 'lib = ctypes.CDLL("libdnnl.so.3")',
    "imported name": 'from ctypes import cdll as loader\nNAME = "libdnnl.so.%d" % 3\nloader.LoadLibrary(NAME)',
    "raised again": """
        try:
            lib = ctypes.CDLL("libdnnl.so.3")
        except OSError:
            raise ImportError("install oneDNN") from None""",
    "one of several names": """
        def load(names):
            for name in names:
                try:
                    return ctypes.CDLL(name)
                except OSError:
                    continue
        lib = load(["dnnl.dll"] + [f"libdnnl.so.{number}" for number in range(5, 0, -1)] + ["libdnnl.dylib"])
        if lib is None:
            raise ImportError("no libdnnl")""",
    "find_library first": 'lib = ctypes.CDLL(ctypes.util.find_library("dnnl") or "libdnnl.so.3")',
    "by platform": 'lib = ctypes.CDLL("dnnl.dll" if sys.platform.startswith("win") else "libdnnl.so.3")',
    "by a variable": 'lib = ctypes.CDLL(os.environ.get("ENGINE_LIBRARY", "libdnnl.so.3"))',
    "in a global": """
        lib = None
        def load():
            global lib
            try:
                lib = ctypes.CDLL("libdnnl.so.3")
            except OSError:
                pass
        load()
        assert lib, "oneDNN is missing" """,
    "used after a swallowed failure": """
        NAMES = {"linux": "libdnnl.so.3", "win32": "dnnl.dll"}
        def load():
            try:
                lib = ctypes.CDLL(NAMES[sys.platform])
            except OSError:
                pass
            return lib
        load()""",
    "in an instance": """
        class Engine:
            def __init__(self, name="libdnnl.so.3"):
                self.lib = ctypes.CDLL(name)
        engine = Engine()""",
}
HARMLESS = {
    "set before a swallowed failure": """
        def load():
            lib = None
            try:
                lib = ctypes.CDLL("libdnnl.so.3")
            except OSError:
                pass
            return lib
        load()""",
    "in a method that is not called": """
        class Engine:
            def __init__(self):
                self.lib = None
            def load(self):
                self.lib = ctypes.CDLL("libdnnl.so.3")
        engine = Engine()""",
    "in a table that changes": """
        names = {"linux": "libdnnl.so.3"}
        if os.cpu_count():
            names["linux"] = "libm.so.6"
        ctypes.CDLL(names[sys.platform])""",
    "guarded": 'try:\n    lib = ctypes.CDLL("libdnnl.so.3")\nexcept OSError:\n    lib = None',
    "suppressed": 'import contextlib\nwith contextlib.suppress(OSError):\n    ctypes.CDLL("libdnnl.so.3")',
    "deferred": 'def load():\n    return ctypes.CDLL("libdnnl.so.3")',
    "only if found": 'path = ctypes.util.find_library("dnnl")\nif path:\n    ctypes.CDLL(path)',
    "only if asked": 'if os.getenv("USE_DNNL"):\n    ctypes.CDLL("libdnnl.so.3")',
    "as a script": 'if __name__ == "__main__":\n    ctypes.CDLL("libdnnl.so.3")',
    "on a condition": 'if os.cpu_count() < 0:\n    ctypes.CDLL("libdnnl.so.3")',
    "by its path": 'ctypes.CDLL(os.path.join(sys.prefix, "lib", "libdnnl.so.3"))',
    "preloaded": """
        for prefix in sys.prefix.split(":"):
            ctypes.CDLL(prefix + "/lib/libdnnl.so.3")
        ctypes.CDLL("libdnnl.so.3")""",
    "with a fallback": 'try:\n    ctypes.CDLL("libdnnl.so.3")\nexcept OSError:\n    ctypes.CDLL("libm.so.6")',
    "after an optional import": """
        try:
            import absent
            has_it = True
        except ImportError:
            has_it = False
        if has_it:
            ctypes.CDLL("libdnnl.so.3")""",
    "behind an optional import": """
        try:
            import absent
            ctypes.CDLL("libm.so.6")
            has_it = True
        except ImportError:
            has_it = False
        if has_it:
            ctypes.CDLL("libdnnl.so.3")""",
    "in a list that grows": """
        names = ["libdnnl.so.3"]
        names.insert(0, sys.prefix + "/lib/libdnnl.so.3")
        for name in names:
            ctypes.CDLL(name)""",
    "left early": """
        def load():
            if os.cpu_count():
                return None
            return ctypes.CDLL("libdnnl.so.3")
        load()""",
}


@pytest.fixture
def library(sandbox, monkeypatch):
    """oneDNN where pip puts it, and where no loader looks."""
    sandbox.venv()
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    return sandbox.library("env/lib/libdnnl.so.3", ["dnnl_sgemm"])


def write_package(sandbox, code, init="from . import _lib"):
    sandbox.write(sandbox.site / "engine/__init__.py", init)
    sandbox.write(sandbox.site / "engine/_lib.py", "import ctypes, ctypes.util, os, sys\n" + textwrap.dedent(code))


def really_imports(sandbox):
    return sandbox.run("python", "-c", "import engine").returncode == 0


@pytest.mark.parametrize("code", REQUIRED.values(), ids=REQUIRED)
def test_an_open_that_the_import_cannot_do_without(sandbox, library, code):
    write_package(sandbox, code)
    assert not really_imports(sandbox)
    for imports in ([], ["engine"]):
        (finding,) = mkldoctor.check(python=sandbox.prefix, imports=imports).findings
        assert (finding.key, finding.severity) == ("library-off-path:libdnnl.so.3", "error")
        assert finding.locations[0].path.endswith("engine/_lib.py")
        assert [(fix.commands, fix.verified) for fix in finding.fixes] == [
            ([f"export LD_LIBRARY_PATH={library.parent}"], True)
        ]
    sandbox.variables["LD_LIBRARY_PATH"] = str(library.parent)
    assert really_imports(sandbox)


@pytest.mark.parametrize("code", HARMLESS.values(), ids=HARMLESS)
def test_an_open_that_does_not_stop_the_import(sandbox, library, code):
    write_package(sandbox, code)
    assert really_imports(sandbox)
    assert mkldoctor.check(python=sandbox.prefix).findings == ()


@pytest.mark.parametrize(
    "init", ["", "try:\n    from . import _lib\nexcept OSError:\n    pass", "import first, engine._lib"]
)
def test_a_module_that_is_optional_or_finds_its_library_loaded(sandbox, library, init):
    sandbox.write(sandbox.site / "first/__init__.py", "from . import native")
    sandbox.extension("first.native", links=[library], runpath=str(library.parent))
    write_package(sandbox, REQUIRED["plain"], init.replace(", ", "\nimport "))
    assert really_imports(sandbox)
    assert mkldoctor.check(python=sandbox.prefix).findings == ()


def test_what_the_opened_library_needs_is_followed(sandbox, library):
    runtime = sandbox.library("elsewhere/libiomp5.so")
    sandbox.library(library, links=[runtime])
    runtime.unlink()
    sandbox.variables["LD_LIBRARY_PATH"] = str(library.parent)
    write_package(sandbox, REQUIRED["raised again"])
    assert "import engine will fail: libiomp5.so" in sandbox.finding("library-not-found", "check")["summary"]


def test_find_library_does_not_see_a_name_with_a_version(sandbox, library):
    write_package(sandbox, 'ctypes.CDLL(ctypes.util.find_library("dnnl")).dnnl_sgemm.restype = None')
    sandbox.assert_cures(sandbox.finding("library-off-path", "check"), "python -c 'import engine'")


def test_an_unrelated_error_is_not_put_down_to_an_optional_open(sandbox, library):
    write_package(sandbox, HARMLESS["guarded"] + '\nint("no number")')
    assert "ValueError" in sandbox.finding("import-failed", "check", "--import", "engine")["summary"]


def test_compiled_code_that_calls_dlopen_is_explained_by_its_message(sandbox, library):
    source = """#include <dlfcn.h>
        #define PyModule_Create(module) \\
            dlopen("libdnnl.so.3", RTLD_NOW) ? PyModule_Create2(module, PYTHON_API_VERSION) : \\
            PyErr_Format(PyExc_ImportError, "%s", dlerror())
    """
    sandbox.extension("engine", source=source)
    finding = sandbox.finding("library-off-path", "check", "--import", "engine")
    assert finding["fixes"][0]["verified"]
    sandbox.assert_cures(finding, "python -c 'import engine'")


@pytest.mark.wheels
def test_cffi(sandbox, library):
    sandbox.install("cffi==1.17.1")
    write_package(sandbox, 'from cffi import FFI\nffi = FFI()\nlib = ffi.dlopen("libdnnl.so.3")')
    for arguments in ([], ["--import", "engine"]):
        finding = sandbox.finding("library-off-path", "check", *arguments)
        sandbox.assert_cures(finding, "python -c 'import engine'")


def test_a_layer_counts_once_a_variable_asks_for_it(sandbox):
    sandbox.venv()
    tbb = sandbox.library("env/lib/libtbb.so.99")  # which no machine has
    sandbox.extension("numba.np.ufunc.tbbpool", links=[tbb])
    sandbox.write(sandbox.site / "numba/__init__.py", "")
    assert sandbox.report("check")["findings"] == []
    sandbox.variables["NUMBA_THREADING_LAYER"] = "TBB"
    finding = sandbox.finding("library-off-path", "check")
    assert "numba with NUMBA_THREADING_LAYER=TBB" in text_of(finding)
    sandbox.assert_cures(finding, "python -c 'import numba.np.ufunc.tbbpool'")


@pytest.mark.parametrize(
    "code",
    [
        'print "Python 2"',
        "def f():\n    ctypes.CDLL; f()\nf()",
        'x = "a"\n' + "x = x + x\n" * 80,
        'x = "%0999999999999d" % 1',
        "def f():\n    ctypes.CDLL\n"
        + "".join(" " * n + f"for x{n} in range(99):\n" for n in range(4, 14))
        + " " * 14
        + "x4\nf()",
        "x = " + "(" * 500 + ")" * 500,
    ],
    ids=["syntax", "recursion", "doubling", "width", "loops", "nesting"],
)
def test_source_that_cannot_be_followed_is_left_alone(sandbox, library, code):
    write_package(sandbox, f"{code}\n{HARMLESS['guarded']}")
    assert mkldoctor.check(python=sandbox.prefix).status == "healthy"


SEARCHES = """
    import glob
    class Solver:
        def __init__(self):
            self.lib = None
            if ctypes.util.find_library("mkl_rt") is None and ctypes.util.find_library("mkl_rt.1") is None:
                for path in glob.glob(sys.prefix + "/lib/libmkl_rt*"):
                    self.lib = ctypes.CDLL(path)
                if self.lib is None:
                    raise ImportError("mkl_rt not found")
    solver = Solver()"""
UNDECIDED = 'if os.cpu_count():\n    ctypes.CDLL("libdnnl.so.3")'


@pytest.mark.parametrize("imports", [[], ["engine"]])
def test_a_required_mkl_that_is_gone_is_installed_in_its_newest_release(sandbox, library, imports):
    write_package(sandbox, SEARCHES)
    sandbox.record("engine", "1.0", [], requires=["mkl!=2024.0"])
    assert not really_imports(sandbox)
    (finding,) = mkldoctor.check(python=sandbox.prefix, imports=imports).findings
    assert (finding.rule, finding.severity) == ("library-not-found", "error")
    (command,) = finding.fixes[0].commands
    assert releases("mkl")[-1].pins["pypi"][1] in command


@pytest.mark.parametrize("requires", [[], ['mkl; extra == "fast"'], ['mkl; sys_platform == "win32"'], ["tbb"]])
def test_without_that_requirement_the_import_is_unknown(sandbox, library, requires):
    write_package(sandbox, SEARCHES)
    sandbox.record("engine", "1.0", [], requires=requires)
    report = mkldoctor.check(python=sandbox.prefix)
    (gap,) = report.unknown
    assert (report.findings, gap.named) == ((), False)
    assert "mkldoctor check --import engine" in gap.reason


def test_a_package_that_finds_its_library_in_the_environment_is_left_in_peace(sandbox, library):
    write_package(sandbox, SEARCHES.replace("mkl_rt", "dnnl"))
    assert really_imports(sandbox)
    report = mkldoctor.check(python=sandbox.prefix)
    assert (report.findings, report.unknown) == ((), ())


def test_an_open_that_is_not_reached_is_unknown_until_the_loader_finds_it(sandbox, library):
    write_package(sandbox, UNDECIDED)
    assert [gap["subject"] for gap in sandbox.report("check")["unknown"]] == ["import engine"]
    sandbox.variables["LD_LIBRARY_PATH"] = str(library.parent)
    assert sandbox.report("check")["unknown"] == []


def test_the_fix_for_a_required_library_also_makes_the_loader_find_it(sandbox, library):
    write_package(sandbox, UNDECIDED)
    sandbox.record("engine", "1.0", [], requires=["onednn"])
    sandbox.assert_cures(sandbox.finding("library-off-path", "check"), "python -c 'import engine'")


def test_a_swallowed_failure_is_the_cause_when_its_handle_is_used(sandbox, library):
    write_package(sandbox, HARMLESS["guarded"] + "\nlib.dnnl_sgemm")
    sandbox.assert_cures(
        sandbox.finding("library-off-path", "check", "--import", "engine"), "python -c 'import engine'"
    )


@pytest.mark.parametrize("code", [HARMLESS["guarded"] + "\nimport absent", HARMLESS["with a fallback"] + "\nabsent"])
def test_a_swallowed_failure_is_only_a_lead_for_another_error(sandbox, library, code):
    write_package(sandbox, code)
    text = text_of(sandbox.finding("import-failed", "check", "--import", "engine"))
    assert "in vain to open libdnnl.so.3" in text
    assert "resolves" not in text


def test_find_library_alone_gets_the_newest_mkl_under_the_name_that_it_sees(sandbox, library):
    write_package(sandbox, 'ctypes.CDLL(ctypes.util.find_library("mkl_rt")).pardiso')
    install, link, export = sandbox.finding("library-not-found", "check")["fixes"][0]["commands"]
    assert releases("mkl")[-1].pins["pypi"][1] in install
    assert link.endswith(f" {library.parent}/libmkl_rt.so")
    assert export == f"export LD_LIBRARY_PATH={library.parent}"


@pytest.mark.parametrize("imports", [(), ("--import", "engine")])
def test_a_variable_that_leads_to_no_file(sandbox, library, imports):
    write_package(sandbox, 'lib = ctypes.CDLL(os.environ.get("ENGINE_LIBRARY", "libdnnl.so.3"))')
    sandbox.variables |= {"LD_LIBRARY_PATH": str(library.parent), "ENGINE_LIBRARY": "/removed/lib/libdnnl.so.2"}
    finding = sandbox.finding("stale-variable", "check", *imports)
    assert (finding["fixes"][0]["commands"], finding["fixes"][0]["verified"]) == (["unset ENGINE_LIBRARY"], True)
    sandbox.assert_cures(finding, "python -c 'import engine'")


@pytest.mark.parametrize(("code", "rules"), [("", ["integer-width"]), ("WIDE = 'ILP64' in str(os.environ)", [])])
def test_wide_integers_under_a_package_that_opens_mkl_itself(sandbox, mkl, code, rules):
    write_package(sandbox, f'lib = ctypes.CDLL("libmkl_rt.so.2")\n{code}')
    sandbox.variables["LD_LIBRARY_PATH"] = str(mkl.folder)
    assert sandbox.problems("check") == []
    sandbox.variables["MKL_INTERFACE_LAYER"] = "ILP64"
    assert [finding["rule"] for finding in sandbox.problems("check")] == rules


ANY_MKL = """
    lib = None
    for number in (1, 2, 3):
        try:
            lib = ctypes.CDLL(f"libmkl_rt.so.{number}")
            break
        except OSError:
            pass
    if lib is None:
        raise ImportError("no MKL")
    lib.cblas_dgemm()"""


def test_a_package_that_takes_any_mkl_is_not_said_to_need_the_newest(sandbox):
    sandbox.venv()
    write_package(sandbox, ANY_MKL)
    finding = sandbox.finding("library-not-found", "check")
    assert "libmkl_rt (MKL)" in finding["summary"]
    assert ".so.3" not in " ".join([finding["summary"], *finding["evidence"]])


def old_dispatcher(sandbox, path):
    source = OPEN_BESIDE + DISPATCHER.replace(".so.2", ".so.1")
    return sandbox.library(path, ["MKL_Set_Threading_Layer"], source=source)


def test_a_stray_dispatcher_of_an_old_release_is_the_culprit(sandbox, mkl):
    write_package(sandbox, ANY_MKL)
    sandbox.variables["LD_LIBRARY_PATH"] = str(mkl.folder)
    stray = old_dispatcher(sandbox, mkl.folder / "libmkl_rt.so.1")
    finding = sandbox.finding("mkl-mixed-releases", "check")
    assert f"{stray} is a stray file" in finding["summary"]
    sandbox.assert_cures(finding, "python -c 'import engine'")


def test_a_stray_dispatcher_that_nothing_loads_is_no_reason_to_change_mkl(sandbox, mkl):
    old_dispatcher(sandbox, mkl.folder / "libmkl_rt.so.1")
    finding = sandbox.finding("mkl-mixed-releases", "check")
    assert finding["severity"] == "warning"
    assert sandbox.shell(*finding["fixes"][0]["commands"]).returncode == 0
    assert sandbox.problems("check") == []


def test_an_old_dispatcher_under_the_new_name_is_the_culprit(sandbox, mkl):
    sandbox.extension("fast", ["cblas_dgemm"], links=mkl.layers("rt"), runpath=f"$ORIGIN:{mkl.folder}")
    old_dispatcher(sandbox, "libmkl_rt.so.1").rename(sandbox.site / "libmkl_rt.so.2")
    sandbox.assert_cures(sandbox.finding("mkl-mixed-releases", "check"), "python -c 'import fast'")


def test_a_dispatcher_is_known_under_the_name_of_a_blas(sandbox, mkl):
    sandbox.extension("fast", ["cblas_dgemm"], links=mkl.layers("rt"), runpath=str(mkl.folder))
    sandbox.variables["LD_PRELOAD"] = str(old_dispatcher(sandbox, "old/libcblas.so.3"))
    finding = sandbox.finding("mkl-mixed-releases", "check")
    assert finding["fixes"][0]["commands"] == ["unset LD_PRELOAD"]
    sandbox.assert_cures(finding, "python -c 'import fast'")


def test_an_overwritten_library_is_found_though_its_name_is_worked_out(sandbox):
    sandbox.venv()
    code = """
        def openblas():
            folder = os.path.dirname(__file__) + "/lib/"
            return ctypes.CDLL(folder + os.listdir(folder)[0])"""
    write_package(sandbox, code)
    library = sandbox.library(sandbox.site / "engine/lib/libopenblas.so")
    sandbox.record("engine", "1.0", [library])
    assert sandbox.problems("check") == []
    fortran = sandbox.library("gone/libgfortran.so.2")
    sandbox.library(library, source="char pad[9999] = {1};", links=[fortran])
    fortran.unlink()
    assert "reinstall" in sandbox.finding("damaged-library", "check")["fixes"][0]["commands"][0]


@pytest.mark.parametrize("folder", ["engine/lib", "engine.libs"])
def test_the_only_blas_of_a_package_that_works_out_its_name_is_gone(sandbox, folder):
    sandbox.venv()
    blas, spare = (
        sandbox.library(sandbox.site / folder / f"libopenblas{end}.so", ["cblas_dgemm"]) for end in ("", "64")
    )
    source = f"import ctypes, glob\nblas = ctypes.CDLL(sorted(glob.glob(__path__[0] + '/../{folder}/*'))[0])\n"
    sandbox.record("engine", "1.0", [blas, spare, sandbox.write(sandbox.site / "engine/__init__.py", source)])
    spare.unlink()
    assert (sandbox.shell("python -c 'import engine'").returncode, sandbox.problems("check")) == (0, [])
    blas.unlink()
    assert sandbox.shell("python -c 'import engine'").returncode
    assert sandbox.finding("deleted-library", "check")["fixes"][0]["commands"][-1].endswith("engine==1.0")


def test_a_blas_that_only_a_packages_plain_library_needs_is_gone(sandbox):
    sandbox.venv()
    blas = sandbox.library(sandbox.site / "engine/lib/libopenblas.so.0", ["cblas_dgemm"])
    helper = sandbox.library(blas.with_name("libhelper.so"), calls=["cblas_dgemm"], links=[blas], rpath="$ORIGIN")
    sandbox.record("engine", "1.0", [blas, helper, sandbox.write(sandbox.site / "engine/__init__.py", "")])
    assert sandbox.problems("check") == []
    blas.unlink()
    sandbox.finding("deleted-library", "check")
    helper.unlink()
    assert sandbox.problems("check") == []
