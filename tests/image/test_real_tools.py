"""Images that umoci builds and skopeo converts give the verdict of the same tree as a folder."""

import re
import shutil

import pytest

import mkldoctor
from mkldoctor.target import Target
from tests.image.saved_images import base_layer
from tests.image.test_layers import contents
from tests.sandbox import PYTHON, Sandbox

pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, ["skopeo", "umoci", "zstd"])), reason="needs skopeo and umoci"
)

SITE = f"usr/local/lib/{PYTHON}/site-packages"
COPY = "skopeo --insecure-policy copy -q"
FORMS = {
    "oci:purged": "",
    "docker.tar": f"{COPY} oci:oci:purged docker-archive:docker.tar:shop:purged",
    "docker.tar.gz": "gzip -1k docker.tar",
    "docker.tar.zst": "zstd -q docker.tar",
    "untarred": "mkdir untarred && tar -xf docker.tar -C untarred",
    "oci.tar": f"{COPY} oci:oci:purged oci-archive:oci.tar:purged",
    "oci-zstd": f"{COPY} --dest-compress-format zstd docker-archive:docker.tar oci:oci-zstd:purged",
    "docker-dir": f"{COPY} docker-archive:docker.tar dir:docker-dir",
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The tags `whole` and `purged`, each also unpacked by umoci."""
    box = Sandbox(tmp_path_factory.mktemp("umoci"))
    runtime = box.library("app/opt/gcc/libgomp.so.1", ["GOMP_parallel"])
    library = box.library("app/usr/local/lib/libdnnl.so.3.1", ["dnnl_sgemm"], soname="libdnnl.so.3", links=[runtime])
    box.program("app/usr/local/bin/infer", ["dnnl_sgemm"], links=[library], runpath="/usr/local/lib")
    python = box.program(f"app/usr/local/bin/{PYTHON}")
    box.library(
        f"app/{SITE}/{'long' * 30}/_fast.abi3.so", calls=["dnnl_sgemm"], links=[library], runpath="/usr/local/lib"
    )
    for path, content in base_layer(python).items():
        box.write(f"base/{path}", content)
    box.write("base/srv/old", "")
    box.write("new/new", "")
    done = box.shell(
        f"ln -s {library.name} app/usr/local/lib/libdnnl.so.3; ln -s {PYTHON} app/usr/local/bin/python",
        "ln app/usr/local/bin/infer app/usr/local/bin/serve",
        "umoci init --layout oci; umoci new --image oci:whole",
        "umoci insert --rootless --image oci:whole base /",
        "umoci insert --rootless --image oci:whole --history.created_by 'RUN make install' app /",
        "umoci insert --rootless --image oci:whole --opaque new /srv",
        "umoci config --image oci:whole --config.env LD_LIBRARY_PATH=/opt/gcc",
        "umoci unpack --rootless --image oci:whole whole; umoci unpack --rootless --image oci:whole work",
        "rm -r work/rootfs/opt/gcc; umoci repack --image oci:purged --history.created_by 'RUN rm -r /opt/gcc' work",
        "umoci unpack --rootless --image oci:purged purged",
        *FORMS.values(),
    )
    assert done.returncode == 0, done.stderr
    return box.folder


def verdict(root, *paths, **options):
    report = mkldoctor.check(*paths, root=root, **options)
    findings = [
        (finding.key, finding.summary, finding.fixes, [line for line in finding.evidence if "layer" not in line])
        for finding in report.findings
    ]
    return report.status, findings, report.unknown, report.details.get("libraries"), report.details.get("environment")


@pytest.mark.parametrize("form", ["oci:whole", *FORMS])
def test_the_same_files_and_verdict_as_the_folder(built, form):
    is_whole = form == "oci:whole"
    folder, image = built / ("whole" if is_whole else "purged") / "rootfs", f"{built}/{form}"
    assert contents(Target.open(root=image).fs) == contents(Target.open(root=str(folder)).fs)
    for paths in ((), ("/usr/local/bin/infer",), ("/",)):
        saved = verdict(image, *paths)
        assert saved == verdict(folder, *paths, env={"LD_LIBRARY_PATH": "/opt/gcc", "HOME": "/root"})
        assert saved[0] == ("healthy" if is_whole else "error")


def test_the_history_that_umoci_wrote_is_quoted(built):
    (finding,) = mkldoctor.check("/usr/local/bin/infer", root=built / "docker.tar").findings
    assert "/opt/gcc/libgomp.so.1 was removed by layer 4: RUN rm -r /opt/gcc" in finding.evidence
    assert re.search(r"libdnnl\S+ came with layer 2: RUN make install", "\n".join(finding.evidence))


def test_a_layout_with_two_tags_is_refused(built):
    done = Sandbox(built).doctor("check", "--root", "oci")
    assert (done.returncode, done.stdout.count("\n"), "2 images (whole and purged)" in done.stdout) == (3, 1, True)
