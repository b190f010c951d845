"""What preinstall catches, and that its first fix, pasted before the install, cures the install that follows."""

import pytest

from tests.install.wheelhouse import HERE, NEW, OLD, ONEDNN, pack
from tests.sandbox import text_of


def test_a_self_contained_wheel_is_healthy_and_nothing_is_installed(sandbox, wheelhouse):
    wheel = wheelhouse.solver(bundled=True)
    before = sorted(sandbox.prefix.rglob("*"))
    report = sandbox.report("preinstall", wheel)
    assert (report["exit"], report["findings"], report["unknown"]) == (0, [], [])
    assert report["install"] == [{"name": "solver", "version": "1.0", "replaces": None}]
    assert sorted(sandbox.prefix.rglob("*")) == before


def test_a_requirement_brings_its_library_into_the_prefix(sandbox, pip_or_uv):
    pip_or_uv.onednn(OLD)
    report = sandbox.report("preinstall", pip_or_uv.solver(requires=[ONEDNN]))
    assert (report["exit"], report["findings"]) == (0, [])
    assert f"{sandbox.prefix}/lib/libdnnl.so.2" in text_of(report["libraries"])


def test_a_library_that_is_neither_bundled_nor_required(sandbox, wheelhouse):
    wheelhouse.onednn(OLD)
    wheel = wheelhouse.solver(runpath="/opt/build-host/lib")
    finding = sandbox.finding("library-not-found", "preinstall", wheel)
    assert "libdnnl.so.2" in finding["summary"]
    assert finding["fixes"][0]["verified"]
    wheelhouse.assert_cures(finding, wheel)


def test_an_open_requirement_resolves_to_the_wrong_generation(sandbox, pip_or_uv):
    pip_or_uv.onednn(OLD), pip_or_uv.onednn(NEW)
    wheel = pip_or_uv.solver(requires=[ONEDNN])
    finding = sandbox.finding("soname-mismatch", "preinstall", wheel)
    assert f"The install brings {ONEDNN} {NEW}: solver 1.0 asks for {ONEDNN}" in finding["evidence"]
    pip_or_uv.assert_cures(finding, wheel)


def test_what_is_installed_satisfies_a_requirement_although_there_is_a_newer_release(sandbox, pip_or_uv):
    pip_or_uv.really_install(pip_or_uv.onednn(OLD))
    pip_or_uv.onednn(NEW), pip_or_uv.offer("helper")
    report = sandbox.report("preinstall", pip_or_uv.solver(requires=[ONEDNN, "helper"]))
    assert (report["exit"], sorted(package["name"] for package in report["install"])) == (0, ["helper", "solver"])


def test_a_wrong_pin_in_a_requirements_file_is_rewritten(sandbox, wheelhouse):
    wheelhouse.onednn(OLD), wheelhouse.onednn(NEW)
    sandbox.write("pins.txt", f"{wheelhouse.solver()}\r\n{ONEDNN}=={NEW} ; os_name == 'posix'\r\n")
    wheelhouse.assert_cures(sandbox.finding("soname-mismatch", "preinstall", "-r", "pins.txt"), "-r pins.txt")
    assert f'{ONEDNN}=={OLD}; os_name == "posix"' in (sandbox.folder / "pins.txt").read_text()


def test_a_pin_that_the_install_would_undo_is_not_the_first_fix(sandbox, wheelhouse):
    wheelhouse.onednn(OLD), wheelhouse.onednn(NEW)
    wheel = wheelhouse.solver(requires=[f"{ONEDNN}>=2023"])
    finding = sandbox.finding("soname-mismatch", "preinstall", wheel)
    assert f"solver, which asks for {ONEDNN} >=2023" in text_of(finding["fixes"])
    wheelhouse.assert_cures(finding, wheel)


def test_an_upgrade_that_would_break_what_works_now(sandbox, pip_or_uv):
    pip_or_uv.really_install(pip_or_uv.onednn(OLD), pip_or_uv.solver())
    pip_or_uv.onednn(NEW)
    finding = sandbox.finding("soname-mismatch", "preinstall", f"{ONEDNN}=={NEW}")
    assert "import solver will fail" in finding["summary"]
    assert f"{ONEDNN} {NEW} in place of {OLD}" in text_of(finding)
    pip_or_uv.assert_cures(finding, f"{ONEDNN}=={NEW}")


def test_a_failure_that_is_there_already_is_called_so(sandbox, wheelhouse):
    wheelhouse.really_install(wheelhouse.solver())
    finding = sandbox.finding("library-not-found", "preinstall", wheelhouse.offer("helper"))
    assert "This is so already, without the install." in finding["evidence"]
    assert sandbox.report("preinstall")["exit"] == 1


def test_an_install_that_mends_a_failure_is_healthy(sandbox, wheelhouse):
    wheelhouse.really_install(wheelhouse.solver())
    assert sandbox.report("preinstall", wheelhouse.onednn(OLD))["exit"] == 0


def test_a_missing_symbol(sandbox, wheelhouse):
    wheel = wheelhouse.solver(calls=["dnnl_sgemm", "dnnl_gemm_u8s8s32"], bundled=True)
    (finding,) = sandbox.problems("preinstall", wheel)
    assert "dnnl_gemm_u8s8s32" in text_of(finding)


def test_a_file_is_edited_only_after_the_install_that_brings_it(sandbox, pip_or_uv):
    pip_or_uv.really_install(pip_or_uv.onednn(OLD))
    wheel = pip_or_uv.solver(runpath=None)
    finding = sandbox.finding("library-off-path", "preinstall", wheel)
    edit = next(fix for fix in finding["fixes"] if "patchelf" in text_of(fix))
    pip_or_uv.assert_cures({"fixes": [edit]}, wheel)


def test_the_packages_own_code_is_read_to_see_what_is_optional(sandbox, wheelhouse):
    module = sandbox.extension(
        "fast._dnnl", ["dnnl_sgemm"], links=[sandbox.library(".built/libdnnl.so.2", ["dnnl_sgemm"])]
    )
    files = {f"fast/{module.name}": module.read_bytes()}
    module.unlink()
    guarded = b"try:\n    from . import _dnnl\nexcept ImportError:\n    pass\n"
    for code, status in ((guarded, 0), (b"from . import _dnnl\n", 1)):
        assert (
            sandbox.report("preinstall", wheelhouse.offer("fast", files=files | {"fast/__init__.py": code}))["exit"]
            == status
        )


@pytest.mark.parametrize(
    ("tag", "headers", "said"),
    [
        ("cp37-cp37m-manylinux1_x86_64", [], "is for Python 3.7, and this is Python 3."),
        ("py3-none-manylinux2014_aarch64", [], "is for aarch64, and this is x86_64"),
        ("py3-none-manylinux_2_99_x86_64", [], "is for glibc 2.99 or later, and this is glibc 2."),
        ("py3-none-musllinux_1_2_x86_64", [], "is for musl"),
        ("py3-none-win_amd64", [], "is for Windows"),
        ("py3-none-any", ["Requires-Python: <3.9"], "is for Python <3.9"),
    ],
)
def test_a_wheel_that_pip_refuses(sandbox, wheelhouse, tag, headers, said):
    wheel = wheelhouse.offer("misfit", tag=tag, headers=headers)
    assert said in sandbox.finding("wheel-incompatible", "preinstall", wheel)["summary"]
    assert sandbox.run(*wheelhouse.install.split(), wheel).returncode != 0


def test_older_tags_fit(sandbox, wheelhouse):
    tags = ["cp37-abi3-manylinux1_x86_64", "py2.py3-none-any", "py3-none-manylinux_2_17_x86_64.win32"]
    wheels = [wheelhouse.offer(f"fit{n}", tag=tag, headers=["Requires-Python: >=3.6.1"]) for n, tag in enumerate(tags)]
    assert sandbox.report("preinstall", *wheels)["exit"] == 0


def test_the_fitting_wheel_beside_a_misfit_is_named(sandbox, wheelhouse):
    wheelhouse.solver(bundled=True)
    incompatible_wheel = pack(sandbox.folder / "dist", "solver", "1.0", tag="cp37-cp37m-linux_x86_64")
    finding = sandbox.finding("wheel-incompatible", "preinstall", incompatible_wheel)
    assert HERE in text_of(finding["evidence"])
    sandbox.assert_cures(finding, "python -c 'import solver'")


def test_a_variant_would_overwrite_a_math_extension(sandbox, wheelhouse):
    wheelhouse.really_install(wheelhouse.onednn(OLD), wheelhouse.solver())
    (module,) = sandbox.site.glob("solver*.so")
    variant = wheelhouse.offer("solver-gpu", files={module.name: module.read_bytes() + b"\0"})
    finding = sandbox.finding("files-overwritten", "preinstall", variant)
    assert "solver-gpu 1.0 would overwrite 1 file of solver 1.0" in finding["summary"]
    assert sandbox.shell(*finding["fixes"][0]["commands"]).returncode == 0
    assert sandbox.report("preinstall", variant)["findings"] == []


def test_other_shared_files_are_a_notice_and_equal_ones_nothing(sandbox, wheelhouse):
    wheelhouse.really_install(wheelhouse.offer("one", files={"space/__init__.py": b"", "NOTES": b"one"}))
    assert sandbox.report("preinstall", wheelhouse.offer("two", files={"space/__init__.py": b""}))["findings"] == []
    assert sandbox.report("preinstall", wheelhouse.offer("one", "2.0", files={"NOTES": b"new"}))["findings"] == []
    report = sandbox.report("preinstall", wheelhouse.offer("three", files={"NOTES": b"three"}))
    assert [(finding["rule"], finding["severity"]) for finding in report["findings"]] == [("files-overwritten", "info")]


@pytest.fixture
def variants(sandbox, wheelhouse):
    """Two packages with different copies of one OpenMP runtime. Only `rich` has oneDNN."""
    openmp, onednn = (sandbox.library(f".built/{name}").read_bytes() for name in ("libiomp5.so", "libdnnl.so.3"))
    wheelhouse.offer("rich", files={"engine/libiomp5.so": openmp, "engine/libdnnl.so.3": onednn})
    wheelhouse.offer("plain", files={"engine/libiomp5.so": openmp + bytes(8)})


def installed(sandbox):
    return sorted(record.name.partition("-")[0] for record in sandbox.site.glob("*.dist-info"))


@pytest.mark.parametrize(("present", "arriving"), [("rich", "plain"), ("plain", "rich")])
def test_of_two_owners_of_a_math_library_the_one_with_onednn_is_kept(sandbox, wheelhouse, variants, present, arriving):
    wheelhouse.really_install(present)
    sandbox.write("pins.txt", arriving)
    finding = sandbox.finding("package-overlap", "preinstall", "-r", "pins.txt")
    assert sandbox.shell(*finding["fixes"][0]["commands"], f"{wheelhouse.install} -r pins.txt").returncode == 0
    assert installed(sandbox) == ["rich"]


def test_a_dependency_that_would_overwrite_a_library_is_left_out_and_the_others_are_not(sandbox, wheelhouse, variants):
    wheelhouse.really_install("rich")
    wheelhouse.offer("app", requires=["plain", "helper"]), wheelhouse.offer("helper")
    finding = sandbox.finding("package-overlap", "preinstall", "app")
    assert sandbox.shell(*finding["fixes"][0]["commands"]).returncode == 0
    assert installed(sandbox) == ["app", "helper", "rich"]


def test_check_judges_a_wheel_alone_and_fetches_nothing(sandbox, wheelhouse):
    wheelhouse.onednn(NEW)
    assert sandbox.finding("library-not-found", "check", wheelhouse.solver())
    assert sandbox.report("check", wheelhouse.solver(bundled=True))["exit"] == 0
    report = sandbox.report("check", wheelhouse.solver(requires=[ONEDNN]))
    assert (report["exit"], report["findings"], report["unknown"][0]["subject"]) == (0, [], ONEDNN)


def test_a_stale_record_of_the_same_package_is_no_other_owner(sandbox, wheelhouse):
    wheelhouse.really_install(wheelhouse.offer("one", files={"NOTES": b"one"}))
    sandbox.record("one", "0.9", [sandbox.site / "NOTES"])
    assert sandbox.report("preinstall", wheelhouse.offer("one", "2.0", files={"NOTES": b"new"}))["findings"] == []
