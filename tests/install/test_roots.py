"""--root and --env: the image's Python, loader and packages, and nothing of the host's."""

import pytest

from tests.install.images import add_libgomp, make_image, openmp_package
from tests.install.wheelhouse import OLD, ONEDNN
from tests.sandbox import text_of

ANY_PYTHON = "cp36-abi3-manylinux1_x86_64"


@pytest.mark.parametrize(("python", "tag"), [("3.6", "cp36-cp36m"), ("3.7", "cp37-cp37m"), ("3.8", "cp38-cp38")])
def test_wheels_and_markers_are_chosen_for_the_images_python(sandbox, wheelhouse, python, tag):
    root = make_image(sandbox, python)
    wheelhouse.offer("old", "1.0", tag=f"{tag}-manylinux1_x86_64", requires=["backport; python_version < '3.9'"])
    wheelhouse.offer("old", "2.0")
    wheelhouse.offer("backport", "1.0", tag="py3-none-any")
    wheelhouse.offer("backport", "2.0", tag="py3-none-any", headers=["Requires-Python: >=3.9"])
    report = sandbox.report("preinstall", "--root", root, "old")
    assert {(package["name"], package["version"]) for package in report["install"]} == {
        ("old", "1.0"),
        ("backport", "1.0"),
    }
    assert (report["exit"], report["environment"]["version"]) == (0, python)


def test_uv_resolves_for_an_image_too(sandbox, wheelhouse):
    root = make_image(sandbox, "3.8")
    wheelhouse.offer("old", "1.0", tag="cp38-cp38-manylinux1_x86_64"), wheelhouse.offer("old", "2.0")
    sandbox.variables |= {"UV_INDEX_STRATEGY": "first-index", "PIP_FIND_LINKS": ""}
    assert sandbox.report("preinstall", "--root", root, "old")["install"][0]["version"] == "1.0"


@pytest.mark.parametrize(
    ("system", "line"),
    [
        ("debian", "RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 && rm -rf /var/lib/apt/"),
        ("fedora", "RUN dnf install -y 'libgomp.so.1()(64bit)' && dnf clean all"),
    ],
)
def test_a_library_that_only_the_host_has(sandbox, wheelhouse, system, line):
    root = make_image(sandbox, "3.8", system=system)
    wheel = wheelhouse.offer("engine", files=openmp_package(sandbox, "engine"), tag=ANY_PYTHON)
    assert sandbox.report("preinstall", wheel)["exit"] == 0
    done = sandbox.doctor("preinstall", "--format", "dockerfile", "--root", root, wheel)
    assert (done.returncode, line in done.stdout) == (1, True)
    add_libgomp(root)
    assert sandbox.report("preinstall", "--root", root, wheel)["exit"] == 0


def test_the_images_glibc_decides_which_wheels_fit(sandbox, wheelhouse):
    root = make_image(sandbox, "3.8")
    loader = next(root.rglob("ld-linux*"))
    before, stated, after = loader.read_bytes().partition(b"release version ")
    loader.write_bytes(before + stated + b"2.17" + after[4:])
    assert (
        sandbox.report("preinstall", "--root", root, wheelhouse.offer("a", tag="py3-none-manylinux2014_x86_64"))["exit"]
        == 0
    )
    wheel = wheelhouse.offer("b", tag="py3-none-manylinux_2_28_x86_64")
    assert "glibc 2.17" in sandbox.finding("wheel-incompatible", "preinstall", "--root", root, wheel)["summary"]


def test_env_stands_for_the_images_variables_and_the_shells_do_not(sandbox, wheelhouse):
    root = make_image(sandbox, "3.8")
    library = sandbox.library(root / "srv/lib/libdnnl.so.2", ["dnnl_sgemm"])
    module = sandbox.library(".built/solver.abi3.so", calls=["dnnl_sgemm"], links=[library])
    wheel = wheelhouse.offer("solver", files={module.name: module.read_bytes()}, tag=ANY_PYTHON)
    sandbox.variables["LD_LIBRARY_PATH"] = "/srv/lib"
    assert sandbox.report("preinstall", "--root", root, wheel)["exit"] == 1
    assert sandbox.report("preinstall", "--root", root, "--env", "LD_LIBRARY_PATH=/srv/lib", wheel)["exit"] == 0


def test_debians_own_python_takes_packages_under_usr_local(sandbox, wheelhouse):
    root = make_image(sandbox, "3.11", prefix="usr")
    wheel = wheelhouse.offer(
        ONEDNN, OLD, {"data/lib/libdnnl.so.2": sandbox.library(".built/libdnnl.so.2").read_bytes()}, tag=ANY_PYTHON
    )
    report = sandbox.report("preinstall", "--root", root, wheel)
    assert report["environment"]["site_folders"] == ["/usr/local/lib/python3.11/dist-packages"]
    assert report["libraries"][0]["path"] == "/usr/local/lib/libdnnl.so.2"


def test_a_distroless_image_is_checked_through_its_pythonpath(sandbox):
    root = make_image(sandbox, "3.11", prefix="usr")
    for path, data in openmp_package(sandbox, "engine").items():
        sandbox.write(root / "app" / path, data)
    arguments = ["check", "--root", root, "--env", "PYTHONPATH=/app"]
    assert "libgomp.so.1" in text_of(sandbox.finding("library-not-found", *arguments))
    add_libgomp(root)
    assert sandbox.report(*arguments)["exit"] == 0


def test_an_image_without_python(sandbox, wheelhouse):
    root = sandbox.write("image/etc/os-release", "ID=debian\n").parents[1]
    report = sandbox.report("preinstall", "--root", root, wheelhouse.offer("helper"))
    assert (report["exit"], report["unknown"][0]["subject"]) == (3, "Python")
