"""The batch script and the playbook under the real tools, with this machine for every node."""

import json
import os
import shutil
import subprocess
import sys

import pytest

import mkldoctor
from tests.sandbox import CHECKOUT
from tests.snapshot.scenes import SCHEMA

EXAMPLES = CHECKOUT / "examples/cluster"


def put_on_the_path(sandbox, program):
    if not (path := shutil.which(program)):
        pytest.skip(f"needs {program}")
    sandbox.variables["PATH"] += f":{os.path.dirname(path)}"


@pytest.fixture
def open_mpi(sandbox):
    put_on_the_path(sandbox, "ompi_info")
    sandbox.variables |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1", "PBS_JOBID": "7"}


@pytest.fixture
def ansible(sandbox):
    put_on_the_path(sandbox, "ansible-playbook")
    sandbox.variables |= {"LC_ALL": "C.UTF-8", "TMPDIR": str(sandbox.folder), "ANSIBLE_REMOTE_TMP": str(sandbox.folder)}


def run_job(scene, *arguments):
    """As the third node, after two sound ones."""
    for host in ("node1", "node2"):
        snapshot = mkldoctor.take_snapshot(python=scene.good) | {"host": host}
        scene.sandbox.write(f"snapshots-7/{host}.json", json.dumps(snapshot))
    scene.sandbox.variables["MKLDOCTOR"] = os.path.join(os.path.dirname(sys.executable), "mkldoctor")
    return scene.sandbox.run(EXAMPLES / "compare-nodes.sh", *arguments)


def test_the_batch_script_finds_the_odd_node(open_mpi, scene):
    assert run_job(scene, "--python", scene.bad).returncode == 0
    (scene.bad / "lib/libmkl_core.so.2").unlink()
    done = run_job(scene, "--python", scene.bad)
    assert done.returncode == 1
    assert f"{os.uname().nodename} fails and node[1-2] does not: libmkl_core.so.2" in done.stdout


def test_the_batch_script_names_a_node_without_a_snapshot(open_mpi, scene):
    done = run_job(scene, "--python", "./absent")
    assert done.returncode == 3
    assert f"{os.uname().nodename}.json: an empty file" in done.stdout


def test_ranks_that_write_one_file_leave_it_whole(open_mpi, scene):
    done = scene.sandbox.run(
        "mpirun", "-np", "4", "--oversubscribe",
        sys.executable, "-m", "mkldoctor", "snapshot", "--python", scene.good, "-o", "nodes/%h.json",
    )  # fmt: skip
    assert done.stdout.count("Wrote nodes/") == 4, done.stderr
    (file,) = (scene.sandbox.folder / "nodes").iterdir()
    SCHEMA.validate(json.loads(file.read_text()))


@pytest.mark.wheels
def test_the_playbook_finds_the_odd_hosts(ansible, scene):
    sandbox, pyz = scene.sandbox, scene.sandbox.folder / "mkldoctor.pyz"
    subprocess.run([sys.executable, "-m", "tools.pyz", pyz], cwd=CHECKOUT, check=True)
    (scene.bad / "lib/libmkl_core.so.2").unlink()
    hosts = {
        "node1": {"checked": str(scene.good)},
        "node2": {"checked": str(scene.good)},
        "node3": {"checked": str(scene.bad)},
        "node4": {"checked": str(scene.good), "variables": {"MKL_THREADING_LAYER": "SEQUENTIAL"}},
        "node5": {"checked": "/absent"},
    }
    shared = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable, "pyz": str(pyz)}
    inventory = sandbox.write("inventory.json", json.dumps({"all": {"hosts": hosts, "vars": shared}}))
    done = sandbox.run("ansible-playbook", "-i", inventory, EXAMPLES / "compare-hosts.yml")
    assert done.returncode == 2, done.stderr
    assert "node3 fails and node[1-2] does not: libmkl_core.so.2" in done.stdout
    assert "in node4, solver runs on libmkl_sequential" in done.stdout
    assert "node5.json: an empty file" in done.stdout
    assert "diff ended with status 1" in done.stdout
