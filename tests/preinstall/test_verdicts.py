"""What preinstall catches, and that its first fix, pasted before the install, cures the install that follows."""

import pytest

from tests.preinstall.wheelhouse import HERE, NEW, OLD, ONEDNN, pack
from tests.workshop import words


def test_a_self_contained_wheel_is_healthy_and_nothing_is_installed(shop, house):
    wheel = house.solver(bundled=True)
    before = sorted(shop.prefix.rglob("*"))
    report = shop.report("preinstall", wheel)
    assert (report["exit"], report["findings"], report["unknown"]) == (0, [], [])
    assert report["install"] == [{"name": "solver", "version": "1.0", "replaces": None}]
    assert sorted(shop.prefix.rglob("*")) == before


def test_a_requirement_brings_its_library_into_the_prefix(shop, either):
    either.onednn(OLD)
    report = shop.report("preinstall", either.solver(requires=[ONEDNN]))
    assert (report["exit"], report["findings"]) == (0, [])
    assert f"{shop.prefix}/lib/libdnnl.so.2" in words(report["libraries"])


def test_a_library_that_is_neither_bundled_nor_required(shop, house):
    house.onednn(OLD)
    wheel = house.solver(runpath="/opt/build-host/lib")
    finding = shop.finding("library-not-found", "preinstall", wheel)
    assert "libdnnl.so.2" in finding["summary"]
    assert finding["fixes"][0]["verified"]
    house.assert_cures(finding, wheel)


def test_an_open_requirement_resolves_to_the_wrong_generation(shop, either):
    either.onednn(OLD), either.onednn(NEW)
    wheel = either.solver(requires=[ONEDNN])
    finding = shop.finding("soname-mismatch", "preinstall", wheel)
    assert f"The install brings {ONEDNN} {NEW}: solver 1.0 asks for {ONEDNN}" in finding["evidence"]
    either.assert_cures(finding, wheel)


def test_what_is_installed_satisfies_a_requirement_although_there_is_a_newer_release(shop, either):
    either.really_install(either.onednn(OLD))
    either.onednn(NEW), either.offer("helper")
    report = shop.report("preinstall", either.solver(requires=[ONEDNN, "helper"]))
    assert (report["exit"], sorted(one["name"] for one in report["install"])) == (0, ["helper", "solver"])


def test_a_wrong_pin_in_a_requirements_file_is_rewritten(shop, house):
    house.onednn(OLD), house.onednn(NEW)
    shop.write("pins.txt", f"{house.solver()}\r\n{ONEDNN}=={NEW} ; os_name == 'posix'\r\n")
    house.assert_cures(shop.finding("soname-mismatch", "preinstall", "-r", "pins.txt"), "-r pins.txt")
    assert f'{ONEDNN}=={OLD}; os_name == "posix"' in (shop.folder / "pins.txt").read_text()


def test_a_pin_that_the_install_would_undo_is_not_the_first_fix(shop, house):
    house.onednn(OLD), house.onednn(NEW)
    wheel = house.solver(requires=[f"{ONEDNN}>=2023"])
    finding = shop.finding("soname-mismatch", "preinstall", wheel)
    assert f"solver 1.0 asks for {ONEDNN}>=2023" in words(finding["fixes"])
    house.assert_cures(finding, wheel)


def test_an_upgrade_that_would_break_what_works_now(shop, either):
    either.really_install(either.onednn(OLD), either.solver())
    either.onednn(NEW)
    finding = shop.finding("soname-mismatch", "preinstall", f"{ONEDNN}=={NEW}")
    assert "import solver will fail" in finding["summary"]
    assert f"{ONEDNN} {NEW} in place of {OLD}" in words(finding)
    either.assert_cures(finding, f"{ONEDNN}=={NEW}")


def test_a_failure_that_is_there_already_is_called_so(shop, house):
    house.really_install(house.solver())
    finding = shop.finding("library-not-found", "preinstall", house.offer("helper"))
    assert "This is so already, without the install." in finding["evidence"]
    assert shop.report("preinstall")["exit"] == 1


def test_an_install_that_mends_a_failure_is_healthy(shop, house):
    house.really_install(house.solver())
    assert shop.report("preinstall", house.onednn(OLD))["exit"] == 0


def test_a_missing_symbol(shop, house):
    wheel = house.solver(calls=["dnnl_sgemm", "dnnl_gemm_u8s8s32"], bundled=True)
    (finding,) = shop.troubles("preinstall", wheel)
    assert "dnnl_gemm_u8s8s32" in words(finding)


def test_a_file_is_edited_only_after_the_install_that_brings_it(shop, either):
    either.really_install(either.onednn(OLD))
    wheel = either.solver(runpath=None)
    finding = shop.finding("library-off-path", "preinstall", wheel)
    edit = next(fix for fix in finding["fixes"] if "patchelf" in words(fix))
    either.assert_cures({"fixes": [edit]}, wheel)


def test_the_packages_own_code_is_read_to_see_what_is_optional(shop, house):
    module = shop.extension("fast._dnnl", ["dnnl_sgemm"], links=[shop.library(".built/libdnnl.so.2", ["dnnl_sgemm"])])
    files = {f"fast/{module.name}": module.read_bytes()}
    module.unlink()
    guarded = b"try:\n    from . import _dnnl\nexcept ImportError:\n    pass\n"
    for code, status in ((guarded, 0), (b"from . import _dnnl\n", 1)):
        assert (
            shop.report("preinstall", house.offer("fast", files=files | {"fast/__init__.py": code}))["exit"] == status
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
def test_a_wheel_that_pip_refuses(shop, house, tag, headers, said):
    wheel = house.offer("misfit", tag=tag, headers=headers)
    assert said in shop.finding("wheel-incompatible", "preinstall", wheel)["summary"]
    assert shop.run(*house.install.split(), wheel).returncode != 0


def test_older_tags_fit(shop, house):
    tags = ["cp37-abi3-manylinux1_x86_64", "py2.py3-none-any", "py3-none-manylinux_2_17_x86_64.win32"]
    wheels = [house.offer(f"fit{n}", tag=tag, headers=["Requires-Python: >=3.6.1"]) for n, tag in enumerate(tags)]
    assert shop.report("preinstall", *wheels)["exit"] == 0


def test_the_fitting_wheel_beside_a_misfit_is_named(shop, house):
    house.solver(bundled=True)
    misfit = pack(shop.folder / "dist", "solver", "1.0", tag="cp37-cp37m-linux_x86_64")
    finding = shop.finding("wheel-incompatible", "preinstall", misfit)
    assert HERE in words(finding["evidence"])
    shop.assert_cures(finding, "python -c 'import solver'")


def test_a_variant_would_overwrite_a_math_extension(shop, house):
    house.really_install(house.onednn(OLD), house.solver())
    (module,) = shop.site.glob("solver*.so")
    variant = house.offer("solver-gpu", files={module.name: module.read_bytes() + b"\0"})
    finding = shop.finding("files-overwritten", "preinstall", variant)
    assert "solver-gpu 1.0 would overwrite 1 file of solver 1.0" in finding["summary"]
    assert shop.shell(*finding["fixes"][0]["commands"]).returncode == 0
    assert shop.report("preinstall", variant)["findings"] == []


def test_other_shared_files_are_a_notice_and_equal_ones_nothing(shop, house):
    house.really_install(house.offer("one", files={"space/__init__.py": b"", "NOTES": b"one"}))
    assert shop.report("preinstall", house.offer("two", files={"space/__init__.py": b""}))["findings"] == []
    assert shop.report("preinstall", house.offer("one", "2.0", files={"NOTES": b"new"}))["findings"] == []
    report = shop.report("preinstall", house.offer("three", files={"NOTES": b"three"}))
    assert [(one["rule"], one["severity"]) for one in report["findings"]] == [("files-overwritten", "info")]


@pytest.fixture
def variants(shop, house):
    """Two packages with different copies of one OpenMP runtime. Only `rich` has oneDNN."""
    openmp, onednn = (shop.library(f".built/{name}").read_bytes() for name in ("libiomp5.so", "libdnnl.so.3"))
    house.offer("rich", files={"engine/libiomp5.so": openmp, "engine/libdnnl.so.3": onednn})
    house.offer("plain", files={"engine/libiomp5.so": openmp + bytes(8)})


def installed(shop):
    return sorted(record.name.partition("-")[0] for record in shop.site.glob("*.dist-info"))


@pytest.mark.parametrize(("present", "arriving"), [("rich", "plain"), ("plain", "rich")])
def test_of_two_owners_of_a_math_library_the_one_with_onednn_is_kept(shop, house, variants, present, arriving):
    house.really_install(present)
    shop.write("pins.txt", arriving)
    finding = shop.finding("package-overlap", "preinstall", "-r", "pins.txt")
    assert shop.shell(*finding["fixes"][0]["commands"], f"{house.install} -r pins.txt").returncode == 0
    assert installed(shop) == ["rich"]


def test_a_dependency_that_would_overwrite_a_library_is_left_out_and_the_others_are_not(shop, house, variants):
    house.really_install("rich")
    house.offer("app", requires=["plain", "helper"]), house.offer("helper")
    finding = shop.finding("package-overlap", "preinstall", "app")
    assert shop.shell(*finding["fixes"][0]["commands"]).returncode == 0
    assert installed(shop) == ["app", "helper", "rich"]


def test_check_judges_a_wheel_alone_and_fetches_nothing(shop, house):
    house.onednn(NEW)
    assert shop.finding("library-not-found", "check", house.solver())
    assert shop.report("check", house.solver(bundled=True))["exit"] == 0
    report = shop.report("check", house.solver(requires=[ONEDNN]))
    assert (report["exit"], report["findings"], report["unknown"][0]["subject"]) == (0, [], ONEDNN)
