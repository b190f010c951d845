"""mkldoctor.pyz, and the example Dockerfiles that use it."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.install.images import add_libgomp, make_image, openmp_package
from tests.install.wheelhouse import NEW, OLD, ONEDNN

PROJECT = Path(__file__).parents[2]
EXAMPLES = PROJECT / "examples" / "docker"
NAMES = ["conda", "distroless", "mxnet", "slim"]
OF_PROJECTS = ["environment-yml", "uv"]  # test_ci_examples.py runs their lines


def build(checkout, output):
    subprocess.run([sys.executable, "-m", "tools.pyz", output], cwd=checkout, check=True, capture_output=True)
    return output


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    copy = tmp_path_factory.mktemp("checkout")
    for name in ("mkldoctor", "rules", "tools"):
        shutil.copytree(PROJECT / name, copy / name, symlinks=True)
    shutil.copy(PROJECT / "LICENSE", copy)
    return copy


@pytest.fixture(scope="module")
def pyz(checkout):
    return build(checkout, checkout / "mkldoctor.pyz")


@pytest.mark.wheels
def test_it_is_reproducible(checkout, pyz):
    (checkout / "mkldoctor" / "text.py").touch()
    assert build(checkout, checkout / "elsewhere" / "again.pyz").read_bytes() == pyz.read_bytes()


@pytest.mark.wheels
def test_it_needs_nothing_but_python(sandbox, wheelhouse, pyz):
    wheelhouse.onednn(OLD), wheelhouse.onednn(NEW)
    wheel = wheelhouse.solver(requires=[ONEDNN])
    sandbox.write("pyproject.toml", "[tool.mkldoctor]\nstrict = true\n")
    sandbox.variables["PATH"] = ""
    done = sandbox.run(sys.executable, "-I", "-S", pyz, "preinstall", "--format", "json", wheel)
    (finding,) = json.loads(done.stdout)["findings"]
    assert (done.returncode, finding["rule"]) == (1, "soname-mismatch")
    assert f"{ONEDNN}=={OLD}" in finding["fixes"][0]["commands"][0]


def test_an_old_python_is_told_what_to_do(sandbox):
    start = PROJECT / "tools" / "pyz" / "start.py"
    done = sandbox.run(
        sys.executable, "-c", f"import sys; sys.version_info = (3, 8); exec(open({str(start)!r}).read())"
    )
    assert done.returncode == 3
    assert "needs Python 3.10 or later, and this is Python 3.8" in done.stderr


def test_hadolint_passes_the_examples(sandbox):
    assert sorted(path.parent.name for path in EXAMPLES.glob("*/Dockerfile")) == sorted([*NAMES, *OF_PROJECTS])
    done = sandbox.run("hadolint", *EXAMPLES.glob("*/Dockerfile"))
    assert done.returncode == 0, done.stdout


@pytest.mark.wheels
@pytest.mark.parametrize("example", NAMES)
def test_an_examples_lines_pass_a_sound_install_and_stop_a_broken_one(sandbox, wheelhouse, pyz, example):
    """Small wheels stand for the real ones, and the virtualenv or a folder for the image."""
    dockerfile = (EXAMPLES / example / "Dockerfile").read_text()
    before, after = re.findall(r"python mkldoctor\.pyz [^\\\n]+", dockerfile)
    shutil.copy(pyz, sandbox.folder)
    shutil.copy(EXAMPLES / example / "requirements.txt", sandbox.folder)
    root = make_image(sandbox, "3.8" if example == "mxnet" else "3.13")
    add_libgomp(root)
    pins = re.findall(r"^(\S+)==(\S+)", (sandbox.folder / "requirements.txt").read_text(), re.M)
    sound = openmp_package(sandbox, "engine")
    broken = {path: data.replace(b"libgomp.so.1", b"libdnnl.so.3") for path, data in sound.items()}
    named_site = re.search(r"PYTHONPATH=/(\S+)", after)
    site = (
        root / (named_site[1] if named_site else "usr/local/lib/python3.8/site-packages")
        if "--root" in after
        else sandbox.site
    )
    for line in (before, after):
        for files, status in ((broken, 1), (sound, 0)):
            if line == before:
                for name, version in pins:
                    wheelhouse.offer(name, version, files, tag="cp36-abi3-manylinux1_x86_64")
            else:
                for path, data in files.items():
                    sandbox.write(site / path, data)
            done = sandbox.shell(line)
            assert done.returncode == status, done.stdout
    assert len(list((sandbox.folder / "wheels").glob("*.whl"))) == len(pins)
