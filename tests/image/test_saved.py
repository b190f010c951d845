"""`--root` on saved images: their settings, their history, their secrets, and bad ones."""

import gzip
import json
import sys
import tarfile

import pytest

import mkldoctor
from mkldoctor import limits
from tests.image.saved_images import Link, add_image, base_layer, blob, image_of, layout, tar_of
from tests.image.test_formats import zstd
from tests.manual import assert_printed
from tests.sandbox import Sandbox, text_of

LIBRARY = "opt/dnnl/libdnnl.so.3"
ON_PATH = ["LD_LIBRARY_PATH=/opt/dnnl"]


@pytest.fixture(scope="module")
def layers(tmp_path_factory):
    """A base, and a program that needs a library off the search path."""
    box = Sandbox(tmp_path_factory.mktemp("layers"))
    library = box.library("libdnnl.so.3", ["dnnl_sgemm"])
    program = box.program("infer", ["dnnl_sgemm"], links=[library])
    return base_layer(program), {"usr/bin/infer": program.read_bytes(), LIBRARY: library.read_bytes()}


def check(sandbox, image, *paths, root="image.tar"):
    sandbox.write("image.tar", image)
    return mkldoctor.check(*paths, root=root)


def rules(report):
    return [finding.rule for finding in report.findings]


def test_the_images_variables_and_working_folder_count(sandbox, layers):
    assert rules(check(sandbox, image_of(*layers), "/usr/bin/infer")) == ["library-off-path"]
    image = image_of(*layers, Env=["LD_LIBRARY_PATH=dnnl"], WorkingDir="/opt")
    assert check(sandbox, image, "../usr/bin/infer").status == "healthy"
    overridden = mkldoctor.check("/usr/bin/infer", root="image.tar", env={"LD_LIBRARY_PATH": ""})
    assert rules(overridden) == ["library-off-path"]


def test_another_architecture_does_not_get_this_cpu(sandbox, layers):
    sandbox.write("image.tar", image_of(*layers, architecture="riscv64"))
    assert "is for riscv64" in sandbox.doctor("check", "--root", "image.tar").stdout


@pytest.mark.parametrize(
    "step",
    [
        "/bin/sh -c apt-get purge -y gcc",
        "RUN /bin/sh -c apt-get purge -y gcc # buildkit",
        "RUN |2 A=1 B=two words /bin/bash -o pipefail -c apt-get purge -y gcc # buildkit",
    ],
)
def test_a_finding_names_the_lines_that_brought_and_removed(sandbox, layers, step):
    history = ["ADD rootfs /", {"created_by": "ENV A=1", "empty_layer": True}, "/bin/sh -c #(nop) COPY out /", step]
    image = image_of(*layers, {"opt/.wh.dnnl": b""}, history=history, Env=ON_PATH)
    (finding,) = check(sandbox, image, "/usr/bin/infer").findings
    assert f"/{LIBRARY} was removed by layer 3: RUN apt-get purge -y gcc" in finding.evidence
    assert "/usr/bin/infer came with layer 2: COPY out /" in finding.evidence


def test_a_history_that_does_not_fit_is_not_quoted(sandbox, layers):
    (finding,) = check(sandbox, image_of(*layers, history=["RUN one", "RUN two", "RUN 3"]), "/usr/bin/infer").findings
    assert "/usr/bin/infer came with layer 2" in finding.evidence


@pytest.mark.parametrize("format", ["text", "json", "dockerfile", "sarif", "markdown"])
def test_no_secret_of_the_image_is_printed(sandbox, layers, format):
    step = "RUN |2 NPM_TOKEN=hunter-1 X=hunter-2 /bin/sh -c get hunter-1 hunter-3 https://me:hunter-4@example.org/a"
    variables = ["API_KEY=hunter-3", "LD_LIBRARY_PATH=/srv/hunter-3", "OTHER=hunter-5"]
    sandbox.write("image.tar", image_of(*layers, history=["ADD /", step], Env=variables))
    done = sandbox.doctor("check", "-v", "--format", format, "--root", "image.tar", "/usr/bin/infer")
    assert (done.returncode, "hunter" in done.stdout + done.stderr) == (1, False)


@pytest.mark.parametrize("pack", ["cat", "gzip"])
def test_standard_input_leaves_no_file(sandbox, layers, pack):
    sandbox.write("image.tar", image_of(*layers, pack=zstd.compress))
    (sandbox.folder / "tmp").mkdir()
    command = f"TMPDIR=tmp {sys.executable} -m mkldoctor check --root - /usr/bin/infer"
    assert "error[library-off-path]" in sandbox.shell(f"{pack} <image.tar | {command}").stdout
    assert not list((sandbox.folder / "tmp").iterdir())


def test_preinstall_takes_a_saved_image(sandbox, layers):
    sandbox.write("image.tar", image_of(*layers))
    report = sandbox.report("preinstall", "--root", "image.tar")
    assert [entry["what"] for entry in report["checked"]] == ["images"]


def test_one_of_several_images_is_chosen_by_its_tag(sandbox, layers):
    files = {}
    entries = [
        add_image(files, layers, Env=variables) | {"annotations": {"io.containerd.image.name": f"docker.io/{name}"}}
        for name, variables in (("shop:good", ON_PATH), ("shop:bad", []))
    ]
    image = tar_of(layout(files, *entries))
    assert "2 images (docker.io/shop:good and docker.io/shop:bad)" in check(sandbox, image).unknown[0].reason
    statuses = [check(sandbox, image, "/usr/bin/infer", root=f"image.tar:{tag}").status for tag in ("shop:good", "bad")]
    assert statuses == ["healthy", "error"]
    assert "no image ugly" in check(sandbox, image, root="image.tar:ugly").unknown[0].reason


def test_of_several_platforms_this_machines_is_taken(sandbox, layers):
    files = {}
    platforms = [
        add_image(files, [{}], architecture="s390x") | {"platform": {"os": "linux", "architecture": "s390x"}},
        add_image({}, [{"not saved": b""}]) | {"platform": {"os": "linux", "architecture": "ppc64le"}},
        add_image(files, layers, Env=ON_PATH) | {"platform": {"os": "linux", "architecture": "amd64"}},
        add_image(files, [b"an attestation"]) | {"platform": {"os": "unknown", "architecture": "unknown"}},
    ]
    index = blob(files, "index.v1+json", {"manifests": platforms})
    assert check(sandbox, tar_of(layout(files, index)), "/usr/bin/infer").status == "healthy"


def test_a_root_folder_may_have_a_manifest_of_its_own(sandbox, layers):
    for path, content in (layers[0] | layers[1] | {"manifest.json": b"[]", "version": b"1"}).items():
        sandbox.write(f"root/{path}", content)
    assert "library-off-path" in text_of(sandbox.report("check", "--root", "root", "/usr/bin/infer"))


def flipped(data, place):
    return data[:place] + bytes([data[place] ^ 1]) + data[place + 1 :]


def docker_archive(layers):
    manifest = json.dumps([{"Config": "c.json", "Layers": layers}]).encode()
    return tar_of({"manifest.json": manifest, "c.json": b"{}", "l.tar": tar_of({})})


LAYER = {"a": b"x" * 3000, "b": b""}
BAD = {
    "it is empty": lambda: b"",
    "neither a folder nor a tar archive": lambda: b"PK\3\4" * 200,
    "not a tar archive": lambda: gzip.compress(b"text" * 200),
    "not an image from `docker save`": lambda: tar_of(LAYER),
    "the archive is cut short": lambda: image_of(LAYER)[:3000],
    "layer 1: the archive is cut short": lambda: image_of(tar_of(LAYER)[:2000]),
    "its compressed data is cut short": lambda: gzip.compress(image_of(LAYER))[:-4],
    "layer 1: its compressed data is damaged": lambda: image_of(
        LAYER, pack=lambda tar: flipped(gzip.compress(tar), -6)
    ),
    "a header of the tar archive is damaged": lambda: image_of(flipped(tar_of(LAYER), 3585)),
    "its manifest or its configuration is damaged": lambda: image_of(LAYER, Env=[1]),
    "etc/passwd is not in it": lambda: docker_archive(["../../../../etc/passwd"]),
    "it holds no image": lambda: tar_of(layout({})),
    "an image for windows": lambda: image_of(LAYER, os="windows"),
    "a hard link to /etc/passwd": lambda: image_of({"a": Link("/etc/passwd", tarfile.LNKTYPE)}),
    "which is no folder": lambda: image_of({"loop": Link("loop"), "loop/a": b""}),
    str(limits.IMAGE_LAYERS): lambda: docker_archive(["l.tar"] * 501),
    str(limits.IMAGE_JSON): lambda: image_of(LAYER, Env=["A=" + "a" * (4 << 20)]),
    str(limits.IMAGE_MANIFESTS): lambda: tar_of(layout(files := {}, *[add_image(files, [])] * 1001)),
    str(limits.ARCHIVE_PATH): lambda: image_of({"a/" * 2100: b""}),
    str(limits.TAR_HEADER): lambda: image_of({"a" * (1 << 20): b""}),
    str(limits.GROWTH): lambda: image_of(
        LAYER, pack=lambda tar: zstd.compress(tar) + zstd.compress(bytes(1 << 20)) * 9999
    ),
}


@pytest.mark.parametrize("reason", BAD)
def test_a_bad_archive_gets_one_line(sandbox, reason):
    report = check(sandbox, BAD[reason]())
    (gap,) = report.unknown
    assert (report.status, report.findings) == ("unknown", ())
    assert reason in f"{gap.subject}: {gap.reason}"


@pytest.mark.parametrize("name", ["ARCHIVE_FILES", "ARCHIVE_NAMES", "IMAGE_SIZE"])
def test_the_limits_that_take_long_to_reach(sandbox, monkeypatch, name):
    monkeypatch.setattr(limits, name, getattr(limits, name)._replace(most=500))
    report = check(sandbox, image_of({"a/" * 600 + "b": b""}, pack=gzip.compress))
    assert getattr(limits, name).what in report.unknown[0].reason


def test_without_the_zstd_library_it_says_what_to_install(sandbox, monkeypatch):
    image = image_of(LAYER, pack=zstd.compress)
    monkeypatch.setitem(sys.modules, zstd.__name__, None)
    assert "reading it needs zstd" in check(sandbox, image).unknown[0].reason


def test_the_manuals_example(sandbox, layers):
    history = ["ADD rootfs /", "RUN make install", "RUN rm -r /opt/dnnl"]
    sandbox.write("image.tar", image_of(*layers, {"opt/.wh.dnnl": b""}, history=history, Env=ON_PATH))
    assert_printed("images.md", 0, sandbox.doctor("check", "--root", "image.tar", "/usr/bin/infer").stdout)
