"""Past a limit, every reader refuses and names it. Below it, nothing is cut short."""

import bz2
import json
import lzma
import sys
from zipfile import ZIP_STORED, ZipFile

import pytest

import mkldoctor
from mkldoctor import limits
from mkldoctor.formats.requirements import InstallRequest
from mkldoctor.formats.wheel import Wheel
from tests.cpu_cap import cpu_cap
from tests.sandbox import CHECKOUT

RECIPE = "app: a.c\n\tcc $(CFLAGS) a.c -o app\n"
CALLER = "#ifdef USE_MKL\nint main() { return cblas_gemm_s8u8s32(); }\n#endif\n"
NINJA = "build a.o: C_COMPILER__t a.c\n  FLAGS = @flags\nbuild app: C_EXECUTABLE_LINKER__t a.o\n"


def chain(count, name, link, last=""):
    return {name.format(n): link.format(n + 1) for n in range(count)} | {name.format(count): last}


def variables(count, times, last):
    lines = [f"V{n} = " + f"$(V{n + 1})" * times for n in range(count)]
    return "\n".join([*lines, f"V{count} = {last}", "CFLAGS = $(V0)", RECIPE])


def programs(count, inputs):
    names = " ".join(f"app{n}" for n in range(count))
    return f"all: {names}\n{names}: {inputs}\n\tcc $(CFLAGS) $^ -o $@\n"


def write_all(sandbox, files):
    for name, content in {"a.c": CALLER, **files}.items():
        if isinstance(content, int):
            with sandbox.write(name, "text\n" * 1000).open("ab") as file:
                file.truncate(content)  # sparse
        else:
            sandbox.write(name, content)
    return sandbox.folder / next(iter(files))


# The limit, and the files that pass it. The first is the one that is checked.
BUILDS = {
    "nested includes": (limits.INCLUDE_DEPTH, lambda: chain(1100, "{}.mk", "include {}.mk\n")),
    "a large include": (limits.MAKEFILE_TEXT, lambda: {"Makefile": f"include a.mk\n{RECIPE}", "a.mk": 17 << 20}),
    "many lines": (limits.MAKEFILE_LINES, lambda: {"Makefile": "A = 1\n" * 200_001}),
    "nested variables": (limits.VARIABLE_DEPTH, lambda: {"Makefile": variables(2000, 1, "-g")}),
    "growing variables": (limits.EXPANDED_TEXT, lambda: {"Makefile": variables(40, 4, "-g")}),
    "a doubling variable": (limits.EXPANDED_TEXT, lambda: {"Makefile": "A := a\n" + "A := $(A)$(A)\n" * 60}),
    "open brackets": (limits.VARIABLE_REFERENCES, lambda: {"Makefile": "A := " + "$(" * 600_000}),
    "many words": (limits.MAKEFILE_WORDS, lambda: {"Makefile": f"CFLAGS = {'-g ' * 50_000}\n" + programs(30, "a.c")}),
    "many compilations": (
        limits.COMPILATIONS,
        lambda: {
            "Makefile": programs(230, " ".join(f"{n}.o" for n in range(230))),
            **{f"{n}.c": "" for n in range(230)},
        },
    ),
    "a response file in itself": (limits.RESPONSE_FILES, lambda: {"build.ninja": NINJA, "flags": "-g @flags @flags"}),
    "growing response files": (
        limits.RESPONSE_FILES,
        lambda: {"Makefile": f"CFLAGS = @0\n{RECIPE}", **chain(8, "{}", "@{0} " * 30)},
    ),
    "a large response file": (limits.RESPONSE_TEXT, lambda: {"build.ninja": NINJA, "flags": 3 << 20}),
    "a response file for every command": (
        limits.ALL_RESPONSE_TEXT,
        lambda: {
            "compile_commands.json": json.dumps([{"directory": "DIR", "file": "a.c", "command": "cc @flags"}] * 70),
            "flags": " " * (1 << 20),
        },
    ),
    "a large build.ninja": (limits.GENERATED_FILE, lambda: {"build.ninja": 257 << 20}),
    "a large source": (limits.TEXT_FILE, lambda: {"Makefile": RECIPE, "a.c": 65 << 20}),
}


@pytest.mark.parametrize("case", BUILDS)
def test_a_build_past_a_limit(sandbox, case):
    limit, files = BUILDS[case]
    path = write_all(sandbox, files())
    if path.suffix == ".json":
        path.write_text(path.read_text().replace("DIR", str(sandbox.folder)))
    done = sandbox.shell("ulimit -t 60 -v 600000", f"{sys.executable} -m mkldoctor check --format json {path}")
    report = json.loads(done.stdout)
    assert report["findings"] == []
    assert any(f"past the limit of {limit}" in unknown["reason"] for unknown in report["unknown"])


@pytest.mark.parametrize(
    "files",
    [
        {"Makefile": variables(90, 1, "-DUSE_MKL")},
        {"Makefile": variables(40, 4, "") + "CFLAGS += -DUSE_MKL\n"},
        {"Makefile": "CFLAGS += -DA_MACRO_WITH_A_LONG_NAME\n" * 15_000 + f"CFLAGS += -DUSE_MKL\n{RECIPE}"},
        chain(60, "{}.mk", "include {}.mk\n", f"CFLAGS = -DUSE_MKL\n{RECIPE}"),
        {"Makefile": f"CFLAGS = @0\n{RECIPE}", **chain(1500, "{}", "@{}", "-DUSE_MKL")},
    ],
    ids=["variables", "empty variables", "appends", "includes", "response files"],
)
def test_below_the_limits_the_last_flag_is_seen(sandbox, files):
    with cpu_cap(30):
        report = mkldoctor.check(write_all(sandbox, files))
    assert [finding.rule for finding in report.findings] == ["use-mkl-unlinked"]


@pytest.mark.parametrize(
    ("limit", "files"),
    [
        (limits.INCLUDE_DEPTH, chain(100, "{}.txt", "-r {}.txt\n")),
        (limits.REQUIREMENTS_TEXT, {"r.txt": 17 << 20}),
        (limits.REQUIREMENTS_TEXT, {"r.txt": "${LONG}" * 100_000}),
        (limits.REQUIREMENTS_LINES, {"r.txt": "--pre\n" * 20_001}),
        (limits.REQUIREMENT_LENGTH, {"r.txt": "a" + " " * 100_000 + "==1"}),
        (limits.REQUIREMENT_LENGTH, {"r.txt": "-f " + "a" * 100_000}),
    ],
    ids=range(6),
)
def test_requirements_past_a_limit(sandbox, limit, files):
    with cpu_cap(30), pytest.raises(mkldoctor.InputError, match=f"past the limit of {limit}"):
        InstallRequest({"LONG": "a" * 100_000}).add_file(str(write_all(sandbox, files)))


def test_a_requirements_file_is_read_once_however_often_it_is_named(sandbox):
    request = InstallRequest({})
    with cpu_cap(30):
        request.add_file(str(write_all(sandbox, chain(50, "{}.txt", "-r {0}.txt\n-r ./{0}.txt\n", "numpy\n"))))
    assert [line.text for line in request.wanted] == ["numpy"]


@pytest.mark.parametrize(
    ("limit", "members"), [(limits.WHEEL_METADATA, 0), (limits.WHEEL_MEMBERS, 5)], ids=["metadata", "members"]
)
def test_a_wheel_past_a_limit(tmp_path, monkeypatch, limit, members):
    monkeypatch.setattr(limits, "WHEEL_MEMBERS", limits.WHEEL_MEMBERS._replace(most=4))
    with ZipFile(path := tmp_path / "a-1-py3-none-any.whl", "w", ZIP_STORED) as archive:
        archive.writestr("a-1.dist-info/METADATA", bytes(0 if members else limit.most + 1))
        for number in range(members):
            archive.writestr(f"a/{number}.py", "")
    with pytest.raises(mkldoctor.InputError, match=f"past the limit of .* {limit.what}"):
        Wheel(str(path))


@pytest.mark.parametrize("packer", [bz2, lzma])
def test_a_log_that_unpacks_without_end(sandbox, packer):
    sandbox.write("log", packer.compress(b"nothing-to-see" * 75_000 + b"\n") * 1000)
    done = sandbox.shell("ulimit -t 60 -v 600000", f"{sys.executable} -m mkldoctor explain --format json log")
    assert done.returncode == 3
    assert str(limits.GROWTH) in json.loads(done.stdout)["unknown"][0]["reason"]


def test_a_toml_key_past_the_limit(sandbox):
    sandbox.write("pyproject.toml", "[tool.mkldoctor]\n" + "a." * 100_000 + "b = 1\n")
    done = sandbox.shell("ulimit -t 60 -v 600000", f"{sys.executable} -m mkldoctor check")
    assert (done.returncode, str(limits.TOML_KEY) in done.stderr) == (2, True)


def test_the_manual_states_every_limit():
    page = (CHECKOUT / "docs/limits.md").read_text()
    stated = [value for value in vars(limits).values() if isinstance(value, limits.Limit)]
    assert [str(limit) for limit in stated if str(limit) not in page] == []
