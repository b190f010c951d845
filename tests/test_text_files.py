"""Every reader of text gives the clean file's result however the file was saved, or says why it cannot."""

import gzip
import json
import os

import pytest

import mkldoctor
from mkldoctor.cli.configuration import read_policy
from mkldoctor.commands.preinstall import preinstall
from mkldoctor.formats.requirements import InstallRequest
from mkldoctor.formats.wheel import Wheel
from mkldoctor.fs import FileSystem
from mkldoctor.install.project_files import read_yaml
from mkldoctor.runtime.script_settings import assignments, scripts_of
from tests import samples
from tests.install.test_bad_input import with_member
from tests.snapshot.scenes import sample

NARROW = {
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
}
WIDE = {
    "utf-16 and crlf": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16, big-endian": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-le"),
    "utf-32": lambda text: text.encode("utf-32"),
    "utf-32, big-endian": lambda text: f"\ufeff{text}".encode("utf-32-be"),
}
SAVED = NARROW | WIDE
# In each file the first line matters, and so does the end of a line.
PROJECT = {
    "a.c": '#include "own.h"\n#if FAST\nint main() { return cblas_gemm_s8u8s32(); }\n#endif\n',
    "own.h": "#ifdef USE_MKL\n#define FAST 1\n#endif\n",
    "flags": "-DUSE_MKL\n",
    "Makefile": "include config.mk\napp: a.c\n\tcc $(CFLAGS) a.c -o app\n",
    "config.mk": "CFLAGS = -g \\\n  @flags\n",
    "build.ninja": "build a.o: C_COMPILER__t a.c\n  FLAGS = @flags\nbuild app: C_EXECUTABLE_LINKER__t a.o\n",
}
READ_FOR = dict.fromkeys(PROJECT, "Makefile") | {"build.ninja": "build.ninja"}


@pytest.fixture
def project(sandbox):
    for name, text in PROJECT.items():
        sandbox.write(name, text)
    return sandbox.folder


def rules_of(path):
    return [finding.rule for finding in mkldoctor.check(path).findings]


@pytest.mark.parametrize("name", PROJECT)
def test_a_build_file(project, name):
    for form, save in (NARROW if name in ("Makefile", "config.mk") else SAVED).items():
        (project / name).write_bytes(save(PROJECT[name]))
        assert rules_of(project / READ_FOR[name]) == ["use-mkl-unlinked"], form


@pytest.mark.parametrize("name", ["Makefile", "config.mk"])
def test_a_makefile_that_make_cannot_read(project, name):
    for form, save in WIDE.items():
        (project / name).write_bytes(save(PROJECT[name]))
        (unknown,) = mkldoctor.check(project / "Makefile").unknown
        assert unknown[:2] == (str(project / name), f"make cannot read {form[:6].upper()}; save it as UTF-8")


def test_a_path_in_latin_1_names_its_file(project):
    (project / "flags").rename(project / os.fsdecode(b"caf\xe9"))
    (project / "config.mk").write_bytes(b"CFLAGS = @caf\xe9\n")
    assert rules_of(project / "Makefile") == ["use-mkl-unlinked"]


def forbid(path):
    if os.geteuid() == 0:
        pytest.skip("root reads everything")
    path.chmod(0)


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (forbid, "permission denied"),
        (lambda path: path.write_bytes(gzip.compress(path.read_bytes())), "compressed"),
        (lambda path: path.write_bytes(bytes(500)), "not text"),
    ],
)
@pytest.mark.parametrize("name", PROJECT)
def test_a_build_file_that_cannot_be_read_is_unknown(project, name, spoil, reason):
    spoil(project / name)
    report = mkldoctor.check(project / READ_FOR[name])
    assert report.findings == ()
    assert [unknown.subject for unknown in report.unknown if reason in unknown.reason] == [str(project / name)]


@pytest.mark.parametrize("name", ["config.mk", "flags", "a.c"])
def test_a_pipe_is_never_opened(project, name):
    (project / name).unlink()
    os.mkfifo(project / name)
    (unknown,) = mkldoctor.check(project / "Makefile").unknown
    assert unknown.reason.startswith("not a regular file")


def test_an_include_that_is_not_there_is_unknown(project):
    (project / "config.mk").write_text("include gone.mk a.d\n-include optional.mk\n")
    (unknown,) = mkldoctor.check(project / "Makefile").unknown
    assert unknown.reason.startswith("it includes gone.mk, which")


@pytest.mark.parametrize("form", SAVED)
class TestEveryForm:
    def test_any_file_of_a_target(self, sandbox, form):
        text = "home = /srv/andr\xe9\nversion = 3.11\n"
        assert FileSystem().text(str(sandbox.write("pyvenv.cfg", SAVED[form](text)))) == text

    def test_a_file_of_the_loaders_stays_as_it_is(self, sandbox, form):
        data = SAVED[form]("/lib/libgomp.so.1\n")
        assert os.fsencode(FileSystem().verbatim_text(str(sandbox.write("ld.so.preload", data)))) == data

    def test_a_cache(self, sandbox, form):
        cache = f"MKLINC:PATH=MKLINC-NOTFOUND\nCMAKE_CACHEFILE_DIR:INTERNAL={sandbox.folder}\n"
        expected = rules_of(sandbox.write("CMakeCache.txt", cache))
        assert rules_of(sandbox.write("CMakeCache.txt", SAVED[form](cache))) == expected != []

    def test_a_compilation_database(self, sandbox, form):
        sandbox.write("a.c", "#include <mkl_nowhere.h>\n")
        database = json.dumps([{"directory": str(sandbox.folder), "file": "a.c", "command": "cc -c a.c"}], indent=1)
        expected = rules_of(sandbox.write("compile_commands.json", database))
        assert rules_of(sandbox.write("compile_commands.json", SAVED[form](database))) == expected != []

    @pytest.mark.parametrize(
        ("name", "text", "argument"),
        [
            ("config.log", samples.CONFIG_LOG, "."),
            ("meson-logs/meson-log.txt", samples.MESON_LOG, "."),
            ("make.txt", "cc -c a.c\ncc a.o -o app -lmkl_nowhere\n", "make.txt"),
            ("kernel.json", samples.KERNEL_SPEC.replace("${A}", "/nowhere"), "kernel.json"),
        ],
        ids=["autoconf", "meson", "make -n", "kernel"],
    )
    def test_what_another_tool_wrote(self, sandbox, form, name, text, argument):
        sandbox.write(name, text)
        expected = rules_of(sandbox.folder / argument)
        sandbox.write(name, SAVED[form](text))
        assert rules_of(sandbox.folder / argument) == expected != []

    def test_a_lock_file(self, sandbox, form):
        assert preinstall(sandbox.write("uv.lock", SAVED[form](samples.UV_LOCK))).status == "healthy"

    def test_an_environment_file(self, sandbox, form):
        path = sandbox.write("environment.yml", SAVED[form](samples.ENVIRONMENT_YML))
        assert read_yaml(str(path))["dependencies"] == ["conda-forge::mkl >=2024,<2026", {"pip": ["a[b]==1.0"]}]

    def test_a_snapshot(self, sandbox, form):
        saved = sandbox.write("a.json", SAVED[form](json.dumps(sample(), indent=1)))
        report = mkldoctor.diff(sample(), saved)
        assert (report.status, report.findings) == ("healthy", ())

    def test_requirements(self, sandbox, form):
        request = InstallRequest({})
        request.add_file(str(sandbox.write("r.txt", SAVED[form]("one\ntwo==2\n"))))
        sed_can_edit = form in ("byte-order mark", "crlf")
        lines = [(line.text, line.place.is_plain) for line in request.wanted]
        assert lines == [("one", sed_can_edit), ("two==2", sed_can_edit)]

    def test_a_wheels_metadata(self, sandbox, form):
        metadata = SAVED[form]("Requires-Dist: mkl\n\nRequires-Dist: only-in-the-description\n")
        path = sandbox.write("a-1-py3-none-any.whl", with_member(b"", "a-1.dist-info/METADATA", metadata))
        wheel = Wheel(str(path))
        wheel.archive.close()
        assert wheel.requirements == ["mkl"]

    def test_a_script(self, sandbox, form):
        sandbox.write("job", SAVED[form]("#!/bin/sh\nexport TF_ENABLE_ONEDNN_OPTS=0\n"))
        _, script = scripts_of(FileSystem(), ["job"], str(sandbox.folder))
        assert [(found.value, found.location.line) for found in assignments(script, ())] == [("0", 2)]

    def test_the_configuration(self, sandbox, monkeypatch, form):
        sandbox.write("pyproject.toml", SAVED[form]("[tool.mkldoctor]\nstrict = true\n"))
        monkeypatch.chdir(sandbox.folder)
        assert read_policy(None, ()).strict


def test_a_path_file_that_cannot_be_read_is_unknown(sandbox):
    sandbox.venv()
    os.mkfifo(sandbox.site / "editable.pth")
    (unknown,) = mkldoctor.check(python=sandbox.prefix).unknown
    assert unknown.subject.endswith("editable.pth")


def test_a_library_folder_that_cannot_be_listed_is_unknown(sandbox):
    folder = sandbox.library("mkl/libmkl_rt.so", ["cblas_ddot"]).parent
    sandbox.write("app.c", "double cblas_ddot(); int main() { return cblas_ddot(); }")
    forbid(folder)
    for command in (["bench", folder], ["link", "--", "gcc", "app.c", f"-L{folder}", "-lmkl_rt"]):
        done = sandbox.doctor(*command)
        assert (done.returncode, "cannot be listed" in done.stdout) == (3, True)
    folder.chmod(0o755)
