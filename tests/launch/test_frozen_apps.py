"""Apps that the real PyInstaller builds, around a miniature MKL."""

import shutil
import struct
import sysconfig

import pytest

from tests.load.mini_mkl import MiniMkl
from tests.sandbox import Sandbox, text_of

pytestmark = [
    pytest.mark.wheels,
    pytest.mark.skipif(not sysconfig.get_config_var("Py_ENABLE_SHARED"), reason="PyInstaller needs libpython"),
]


def freeze(sandbox, *options, parts):
    sandbox.venv()
    sandbox.install("pyinstaller")
    mkl = MiniMkl(sandbox, sandbox.prefix / "lib", "2024.2.2")
    for kernel in ("avx2", "avx512"):
        shutil.copy(mkl.files["def"], mkl.folder / f"libmkl_{kernel}.so.2")
    sandbox.extension("solver", ["cblas_dgemm"], links=[mkl.files["rt"]], runpath=str(mkl.folder))
    sandbox.write("app.py", "import solver\n")
    sandbox.variables["PYINSTALLER_CONFIG_DIR"] = str(sandbox.folder / "cache")
    added = [f"--add-binary=env/lib/{name}:." for name in parts]
    assert sandbox.run("pyinstaller", *options, *added, "app.py").returncode == 0


@pytest.fixture(scope="module")
def one_folder(tmp_path_factory):
    sandbox = Sandbox(tmp_path_factory.mktemp("frozen"))
    freeze(sandbox, parts=["libmkl_*.so.2", "libiomp5.so"])
    return sandbox


@pytest.fixture
def shipped(sandbox, one_folder):
    """Away from its spec file and its environment."""
    return shutil.copytree(one_folder.folder / "dist/app", sandbox.folder / "app", symlinks=True)


def test_a_complete_app_is_quiet_as_a_folder_and_as_a_program(sandbox, shipped):
    for path in (".", "app/app"):
        report = sandbox.report("check", path)
        assert (report["exit"], report["findings"]) == (0, [])
        assert {"what": "frozen apps", "count": 1} in report["checked"]


def test_a_kernel_that_only_other_processors_need_is_a_warning(sandbox, shipped, one_folder):
    (shipped / "_internal/libmkl_avx512.so.2").unlink()
    sandbox.variables["MKLROOT"] = str(one_folder.prefix)
    finding = sandbox.finding("mkl-kernels-missing", "check", "app")
    assert (finding["severity"], "AVX-512" in finding["summary"]) == ("warning", True)
    sandbox.assert_cures(finding, "test -f app/_internal/libmkl_avx512.so.2")


def test_a_library_from_this_machine_is_a_warning(sandbox, shipped, one_folder):
    (shipped / "_internal/libmkl_intel_thread.so.2").unlink()
    sandbox.variables["LD_LIBRARY_PATH"] = str(one_folder.prefix / "lib")
    assert "libmkl_intel_thread.so.2" in text_of(sandbox.finding("not-bundled", "check", "app"))


def test_a_damaged_app_gets_one_line(sandbox, shipped):
    data = (shipped / "app").read_bytes()
    table_size = data.rindex(b"MEI\014\013\012\013\016") + 16
    sandbox.write("damaged", data[:table_size] + struct.pack("!I", 1 << 30) + data[table_size + 4 :])
    sandbox.write("alone", data)
    sandbox.write("short", data[: len(data) // 2])
    for path, reason in (("damaged", "is damaged"), ("short", "cut short"), ("alone", "there is no")):
        report = sandbox.report("check", path)
        assert (report["exit"], reason in text_of(report["unknown"])) == (3, True)


def test_one_file_without_mkls_layers_is_cured_in_its_spec(sandbox):
    freeze(sandbox, "--onefile", parts=[])
    (finding,) = sandbox.problems("check", "dist/app")
    assert finding["fixes"][0]["verified"]
    assert "app.spec" in finding["fixes"][0]["commands"][0]
    sandbox.assert_cures(finding, "env -i dist/app")
    assert not sandbox.problems("check", "dist/app")
