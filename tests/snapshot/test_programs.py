"""`diff` where what fails is a compiled program, on a machine or in an image."""

import pytest

import mkldoctor
from mkldoctor.report import Style, render
from tests.image.saved_images import base_layer, image_of
from tests.load.mini_mkl import MiniMkl
from tests.snapshot.scenes import only_alarm


@pytest.fixture
def solver(sandbox):
    library = sandbox.library("sdk/libdnnl.so.3", ["dnnl_sgemm"])
    return sandbox.program("solver", ["dnnl_sgemm"], links=[library])


def image(sandbox, name, **settings):
    solver, library = sandbox.folder / "solver", sandbox.folder / "sdk/libdnnl.so.3"
    files = {"usr/bin/solver": solver.read_bytes(), "sdk/libdnnl.so.3": library.read_bytes()}
    return sandbox.write(name, image_of(base_layer(solver), files, **settings))


def test_a_program_that_is_named(sandbox, solver):
    sandbox.venv()
    sandbox.shell(
        'LD_LIBRARY_PATH="$PWD/sdk" mkldoctor snapshot -o good.json solver', "mkldoctor snapshot -o bad.json solver"
    )
    finding = sandbox.finding("new-failure", "diff", "good.json", "bad.json")
    assert f"LD_LIBRARY_PATH does not lead to {sandbox.folder}/sdk" in finding["summary"]
    sandbox.assert_cures(finding, "./solver")


@pytest.mark.parametrize(("given", "reason"), [("absent", "no such file"), (".", "--python"), ("notes", "ELF")])
def test_what_is_no_program(sandbox, given, reason):
    sandbox.write("notes", "some words\n")
    with pytest.raises(mkldoctor.InputError, match=reason):
        mkldoctor.take_snapshot(programs=[given])


def test_the_program_that_an_image_starts(sandbox, solver):
    good = image(sandbox, "good.tar", Cmd=["solver"], Env=["PATH=/usr/bin", "LD_LIBRARY_PATH=/sdk"])
    bad = image(sandbox, "bad.tar", Cmd=["/usr/bin/solver"])
    for reference in (good, mkldoctor.take_snapshot(root=good)):
        fix = only_alarm(mkldoctor.diff(reference, bad), "new-failure").fixes[0]
        assert (fix.commands, fix.tried) == (["export LD_LIBRARY_PATH=/sdk"], "model")


def test_an_entry_point_that_is_not_followed_is_unknown(sandbox):
    sandbox.write("a.tar", image_of({"start.sh": b"#!/bin/sh\nexec solver\n"}, Entrypoint=["/start.sh"]))
    assert "/start.sh" in [gap["subject"] for gap in mkldoctor.take_snapshot(root="a.tar")["unknown"]]


def test_images_in_which_nothing_was_judged_are_no_all_clear(sandbox, solver):
    assert mkldoctor.diff(image(sandbox, "good.tar"), image(sandbox, "bad.tar")).status == "unknown"


def test_the_secrets_of_an_image_are_masked(sandbox, solver):
    bad = image(sandbox, "bad.tar", Env=["API_TOKEN=hunter2-hunter2", "PYTHONPATH=/mnt/hunter2-hunter2"])
    text = render(mkldoctor.diff(image(sandbox, "good.tar"), bad), "json", Style())
    assert "PYTHONPATH" in text
    assert "hunter2" not in text


def test_a_kernel_that_no_package_owns_is_gone(sandbox):
    mkl = MiniMkl(sandbox, sandbox.folder / "lib", "2024.2.2", recorded=False)
    program = sandbox.program("solver", ["cblas_dgemm"], links=mkl.layers("rt"), runpath="$ORIGIN/lib")
    good = mkldoctor.take_snapshot(programs=[program])
    sandbox.shell("rm lib/libmkl_def* lib/libmkl_avx* lib/libmkl_mc*")
    finding = only_alarm(mkldoctor.diff(good, mkldoctor.take_snapshot(programs=[program])), "new-failure")
    assert finding.summary.endswith("is not there")
    assert finding.fixes[0].summary.startswith("copy or mount")


def test_a_program_that_is_linked_for_other_integers(sandbox):
    snapshots = []
    for width in ("lp64", "ilp64"):
        layer = sandbox.library(f"libmkl_intel_{width}.so.2", ["cblas_dgemm"])
        program = sandbox.program("solver", ["cblas_dgemm"], links=[layer], runpath="$ORIGIN")
        snapshots.append(mkldoctor.take_snapshot(programs=[program]))
    finding = only_alarm(mkldoctor.diff(*snapshots), "threading-differs")
    assert "64-bit integers" in finding.summary
    assert finding.fixes[0].summary.startswith("link libmkl_intel_lp64")
