"""Other systems, as plain folders behind --root."""

import shutil
import subprocess

import pytest

LOADER = "/lib64/ld-linux-x86-64.so.2"


def copy_in(root, path, to=None):
    destination = root / (to or path).lstrip("/")
    destination.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(path, destination)
    return destination


@pytest.fixture
def root(sandbox):
    root = sandbox.write("image/etc/os-release", "ID=rocky\nID_LIKE='rhel fedora'\n").parents[1]
    copy_in(root, LOADER)
    copy_in(
        root, subprocess.check_output(["gcc", "-print-file-name=libc.so.6"], text=True).strip(), "/usr/lib/libc.so.6"
    )
    return root


def test_nothing_is_taken_from_the_host(sandbox, root):
    sandbox.program(root / "app", links=["-lgomp"])
    (root / "usr/lib/libgomp.so.1").symlink_to(
        subprocess.check_output(["gcc", "-print-file-name=libgomp.so.1"], text=True).strip()
    )
    finding = sandbox.finding("library-not-found", "check", "--root", root, "/app")
    assert finding["fixes"][0]["commands"] == ["dnf install -y libgomp"]


def test_the_images_own_cache_is_used(sandbox, root):
    library = sandbox.library(root / "opt/dnnl/libdnnl.so.3", ["dnnl_sgemm"])
    sandbox.program(root / "app", ["dnnl_sgemm"], links=[library])
    sandbox.finding("library-off-path", "check", "--root", root, "/app")
    cache = root / "etc/ld.so.cache"
    subprocess.run(
        [shutil.which("ldconfig") or "/sbin/ldconfig", "-X", "-C", cache, "-f", "/dev/null", library.parent], check=True
    )
    inside = b"/" * len(bytes(root))
    cache.write_bytes(cache.read_bytes().replace(bytes(root), inside))
    assert sandbox.problems("check", "--root", root, "/app") == []


@pytest.mark.parametrize(("glibc", "rules"), [(b"2.41", ["executable-stack"]), (b"2.40", [])])
def test_executable_stack(sandbox, root, glibc, rules):
    loader = root / LOADER.lstrip("/")
    data = loader.read_bytes()
    at = data.index(b"release version ") + len("release version ")
    loader.write_bytes(data[:at] + glibc + data[at + 4 :])
    sandbox.library(root / "libengine.so", flags=["-z", "execstack"])
    findings = sandbox.problems("check", "--root", root, "/libengine.so")
    assert [finding["rule"] for finding in findings] == rules
    assert all(
        "--clear-execstack" in finding["fixes"][0]["commands"][-1] and finding["fixes"][0]["verified"]
        for finding in findings
    )


@pytest.mark.skipif(not shutil.which("musl-gcc"), reason="needs musl-gcc")
@pytest.mark.parametrize(("call", "rules"), [("__register_atfork", ["glibc-on-musl"]), ("getpid", [])])
def test_glibc_on_musl(sandbox, call, rules):
    root = sandbox.write("image/etc/os-release", "ID=alpine\n").parents[1]
    copy_in(root, "/lib/ld-musl-x86_64.so.1")
    library = sandbox.library(root / "usr/lib/libopenblas.so.0", calls=[call])
    source = sandbox.write("main.c", "int main(void) { return 0; }")
    linking = [
        "-Wl,--no-as-needed,--unresolved-symbols=ignore-all",
        sandbox.library("stub/libopenblas.so.0", flags=["-nostdlib"]),
    ]
    subprocess.run(["musl-gcc", source, "-o", root / "app", *linking], check=True)
    assert (sandbox.shell(f"LD_LIBRARY_PATH={library.parent} image/app").returncode != 0) == bool(rules)
    assert [finding["rule"] for finding in sandbox.problems("check", "--root", root, "/app")] == rules
