"""What could not be read is unknown: never missing, and never fine."""

import json
import os
import sys

import pytest
from elftools.elf.elffile import ELFFile

from tests.install.wheelhouse import pack

# Permissions do not stop root, unless it gives up these capabilities.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all"] if os.getuid() == 0 else []
DOCTOR = [sys.executable, "-m", "mkldoctor"]


def report_of(sandbox, wrapper, command, *arguments):
    done = sandbox.run(*wrapper, *DOCTOR, command, "--format", "json", *arguments)
    assert "Traceback" not in done.stderr, done.stderr
    return json.loads(done.stdout) | {"exit": done.returncode}


def as_a_user(sandbox, *arguments):
    return report_of(sandbox, AS_A_USER, *arguments)


def in_a_deleted_folder(sandbox, *arguments):
    return report_of(sandbox, ["bash", "-c", 'mkdir gone && cd gone && rmdir ../gone && exec "$@"', "-"], *arguments)


def reasons(report):
    return "\n".join(f"{gap['subject']}: {gap['reason']}" for gap in report["unknown"])


@pytest.mark.parametrize(
    "arguments",
    [
        ["check", "."],
        ["check", "usr/bin/true"],
        ["check", "--root", "."],
        ["check", "--python", "usr/bin/python3"],
        ["preinstall", "--root", "usr/.."],
        ["preinstall", "--python", "usr/bin/python3"],
    ],
    ids=" ".join,
)
def test_a_relative_path_in_a_deleted_folder(sandbox, arguments):
    report = in_a_deleted_folder(sandbox, *arguments)
    assert (report["exit"], report["findings"]) == (3, [])
    assert "the working folder has been deleted" in reasons(report)


def test_paths_that_lead_out_of_a_deleted_folder_still_work(sandbox):
    sandbox.venv()
    program = sandbox.program("app")
    report = in_a_deleted_folder(sandbox, "check", "../app", program)
    assert (report["exit"], report["unknown"]) == (0, [])


@pytest.mark.parametrize("command", ["check", "preinstall"])
@pytest.mark.parametrize(("closed", "mode"), [("outer", 0), ("outer/image", 0), ("outer/image", 0o444)])
def test_an_unreadable_root(sandbox, command, closed, mode):
    sandbox.write("outer/image/etc/os-release", "")
    (sandbox.folder / closed).chmod(mode)
    report = as_a_user(sandbox, command, "--root", "outer/image")
    assert (report["exit"], reasons(report)) == (3, "outer/image: cannot be read: permission denied")


@pytest.mark.parametrize("arguments", [["check"], ["check", "--python", "env"], ["preinstall", "six"]], ids=" ".join)
def test_an_unreadable_environment(sandbox, arguments):
    sandbox.venv().chmod(0)
    report = as_a_user(sandbox, *arguments)
    assert report["exit"] == 3
    assert "env: cannot be read: permission denied" in reasons(report)


@pytest.fixture
def package(sandbox):
    """A healthy package, whose module and program use an MKL in a folder of its own."""
    sandbox.venv()
    library = sandbox.library("vendor/libdnnl.so.3", ["dnnl_sgemm"])
    linking = {"calls": ["dnnl_sgemm", "getpid"], "links": [library], "runpath": str(library.parent)}
    sandbox.write(sandbox.site / "p/__init__.py", "from . import x")
    return {
        "library": library,
        "library folder": library.parent,
        "module": sandbox.extension("p.x", **linking),
        "package": sandbox.site / "p",
        "site": sandbox.site,
        "lib": sandbox.prefix / "lib",
        "program": sandbox.program("bin/app", **linking),
    }


@pytest.mark.parametrize("closed", ["library", "library folder", "module", "package", "site", "lib"])
def test_an_unreadable_part_of_an_environment(sandbox, package, closed):
    wheel = pack(sandbox.folder, "helper", "1.0")
    package[closed].chmod(0)
    for arguments in (["check"], ["preinstall", wheel]):
        report = as_a_user(sandbox, *arguments, "--strict")
        assert (report["exit"], report["findings"]) == (3, [])
        assert str(package[closed]) in reasons(report)
        assert "permission denied" in reasons(report)


@pytest.mark.parametrize("closed", ["library", "library folder", "program"])
def test_an_unreadable_part_of_a_program(sandbox, package, closed):
    package[closed].chmod(0o111 if closed == "program" else 0)
    for arguments in (["bin/app"], ["--strict", "bin"]):
        report = as_a_user(sandbox, "check", *arguments)
        assert (report["exit"], report["findings"]) == (3, [])
        assert "permission denied" in reasons(report)


def test_a_folder_that_can_be_listed_but_not_entered(sandbox, package):
    package["package"].chmod(0o444)
    assert as_a_user(sandbox, "check", package["package"])["exit"] == 3
    assert str(package["module"]) in reasons(as_a_user(sandbox, "check"))


def test_what_is_unreadable_hides_no_error_beside_it(sandbox, package):
    gone = sandbox.library("libiomp5.so")
    sandbox.extension("other", links=[gone])
    gone.unlink()
    package["module"].chmod(0)
    report = as_a_user(sandbox, "check")
    assert (report["exit"], len(report["findings"]), len(report["unknown"])) == (1, 1, 1)


def damage_versions(path):
    with path.open("r+b") as file:
        file.seek(ELFFile(file).get_section_by_name(".gnu.version_r")["sh_offset"] + 8)
        file.write(b"\xff\xff\xff\x7f")


def test_a_damaged_table_in_one_module(sandbox, package):
    damage_versions(package["module"])
    for command in ("check", "preinstall"):
        report = sandbox.report(command, "--strict")
        assert (report["exit"], report["findings"]) == (3, [])
        assert reasons(report) == f"{package['module']}: damaged: its symbol versions are unreadable"
    package["library"].unlink()
    assert "libdnnl.so.3" in sandbox.finding("library-not-found", "check")["summary"]
    assert sandbox.report("check", package["module"])["exit"] == 1


@pytest.mark.parametrize(
    "arguments",
    [
        ["link", "--", "gcc", "main.c", "-Lvendor", "-ldnnl"],
        ["explain", "dnnl_sgemm"],
        ["explain", "./bin/app: symbol lookup error: ./bin/app: undefined symbol: dnnl_sgemm"],
        ["run", "--", "bin/app"],
    ],
    ids=lambda arguments: " ".join(arguments[:2]),
)
def test_the_other_commands_answer_despite_them(sandbox, package, arguments):
    sandbox.write("main.c", "int dnnl_sgemm(), dnnl_version(); int main() { return dnnl_sgemm() + dnnl_version(); }")
    sandbox.variables["LD_LIBRARY_PATH"] = str(package["library folder"])
    damage_versions(sandbox.library("vendor/libdnnl.so", ["dnnl_sgemm"], ["getpid"]))
    package["library"].chmod(0)
    for report in (as_a_user(sandbox, *arguments), in_a_deleted_folder(sandbox, *arguments)):
        assert report["exit"] != 2
        assert "library-not-found" not in [finding["rule"] for finding in report["findings"][:1]]


def test_a_damaged_module_that_lacks_mkl_still_gets_its_fixes(sandbox):
    sandbox.venv()
    gone = sandbox.library("libmkl_rt.so.2", ["cblas_sgemm"])
    damage_versions(sandbox.extension("x", ["cblas_sgemm", "getpid"], links=[gone]))
    gone.unlink()
    assert sandbox.finding("library-not-found", "check")["fixes"]


@pytest.mark.parametrize("closed", ["", "RECORD"])
def test_a_package_s_unreadable_record(sandbox, package, closed):
    record = sandbox.write(sandbox.site / "p-1.0.dist-info/RECORD", "p/__init__.py,,\n")
    (record.parent / closed).chmod(0)
    report = as_a_user(sandbox, "check", "--strict")
    assert (report["exit"], reasons(report)) == (3, f"{record.parent / closed}: cannot be read: permission denied")


@pytest.mark.parametrize("closed", ["library", "library folder"])
def test_find_does_not_call_it_absent(sandbox, package, closed):
    package["library"] = package["library"].rename(package["library folder"] / "libdnnl.so.97")
    package[closed].chmod(0)
    report = as_a_user(sandbox, "find", "libdnnl.so.97", "--under", "vendor")
    assert (report["exit"], f"{package[closed]} cannot be: permission denied" in reasons(report)) == (3, True)


@pytest.mark.parametrize("closed", ["mkl", "mkl/include"])
def test_unreadable_headers_are_not_called_missing(sandbox, closed):
    root = sandbox.library("mkl/lib/libmkl_rt.so", ["cblas_sgemm"]).parent.parent
    sandbox.write("mkl/include/mkl.h", "int cblas_sgemm();")
    sandbox.write("main.c", "#include <mkl.h>\nint main() { return cblas_sgemm(); }")
    flags = [f"-I{root}/include", f"-L{root}/lib", "-lmkl_rt"]
    sandbox.write("Makefile", f"app: main.c\n\tgcc -o app main.c {' '.join(flags)}\n")
    sandbox.variables["MKLROOT"] = str(root)
    (sandbox.folder / closed).chmod(0)
    for arguments in (["check", "--strict"], ["check", "Makefile"]):
        report = as_a_user(sandbox, *arguments)
        assert (report["exit"], report["findings"]) == (3, []), arguments
        assert f"{sandbox.folder / closed}: cannot be" in reasons(report)


def test_explain_does_not_take_an_unreadable_library_for_a_sound_program(sandbox):
    library = sandbox.library("lib/libdnnl.so.3", ["dnnl_sgemm"])
    sandbox.program("app", ["dnnl_sgemm"], links=[library], runpath=str(library.parent))
    library.parent.chmod(0)
    report = as_a_user(sandbox, "explain", sandbox.run(*AS_A_USER, "./app").stderr)
    library.parent.chmod(0o755)
    assert "permission denied" in report["findings"][0]["evidence"][-1]
