"""No password, token or key reaches any format of any command."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mkldoctor
from mkldoctor.actions.files import Command
from mkldoctor.finding import Finding, Report, fix
from mkldoctor.formats.credentials import redacted
from mkldoctor.report import FORMATS
from mkldoctor.report.redaction import without_secrets
from tests.bench.blas import SMALL, blas
from tests.samples import CONFIG_LOG
from tests.snapshot.scenes import sample

SECRET = "Zq7hunter2Xw"
ADDRESS = f"https://bob:{SECRET}@pypi.example.org/simple"


@pytest.mark.parametrize(
    "text",
    [
        ADDRESS,
        f"https://{SECRET}@example.org/repo.git",
        f"https://bob:a/{SECRET}@example.org/",
        f"https://example.org/x.whl?X-Amz-Signature={SECRET}",
        f"https://conda.example.org/t/{SECRET}/channel",
        f"HF_TOKEN={SECRET} python train.py",
        f"export AWS_SECRET_ACCESS_KEY='{SECRET} more'",
        f'gcc -DAPI_KEY=\\"{SECRET}\\" a.c',
        f"cmake -DDB_PASSWORD:STRING={SECRET}",
        f"train --wandb-key {SECRET}",
        f"train --password={SECRET}",
        f"Command '['train', '--password', '{SECRET}']' returned non-zero exit status 1",
        f'CMD ["serve","--api-key","{SECRET}"]',
        f"login failed, password: {SECRET}",
        f'{{"access_token": "{SECRET}"}}',
        f"curl -H 'Authorization: Bearer {SECRET}'",
        f"curl -u bob:{SECRET} example.org",
        f"login ghp_{SECRET}{SECRET}",
    ],
)
def test_a_secret_is_recognised(text):
    assert SECRET not in redacted(text)
    assert redacted(redacted(text)) == redacted(text)


@pytest.mark.parametrize(
    "text",
    [
        "TOKENIZERS_PARALLELISM=false MKL_NUM_THREADS=4 PWD=/srv",
        "GOOGLE_APPLICATION_CREDENTIALS=/etc/key.json --max-token 512",
        "--token $HF_TOKEN https://bob:${PASSWORD}@example.org/",
        "https://example.org:8080/packages/@scope/name",
        "docker run -u 1000:1000 image",
        "/srv/task-scheduler-of-the-long-name/libmkl_rt.so.2: undefined symbol: pthread_key_create",
    ],
)
def test_what_is_no_secret_stays(text):
    assert redacted(text) == text


@given(st.lists(st.sampled_from([*"'\"@:/=?- $", "://", "TOKEN", "--", "/t/", "a", "****"])).map("".join))
def test_any_text_can_be_redacted(text):
    assert len(redacted(text)) <= 4 * len(text)


def explain_a_log(sandbox):
    padding = "x" * 280  # so that the quoted line is cut inside the address
    error = f"pip install -i {ADDRESS}/{padding}: No matching distribution found for mkl==2019.9"
    return ["explain", sandbox.write("log", "step\n" * 10 + error)]


def run_a_command(sandbox):
    return ["run", "--", "false", "--index-url", ADDRESS]


def import_a_module(sandbox):
    sandbox.variables["SERVICE_TOKEN"] = SECRET
    sandbox.write(sandbox.site / "client.py", "import os\nraise OSError('refused ' + os.environ['SERVICE_TOKEN'])")
    return ["check", "--import", "client"]


def check_flags(sandbox):
    sandbox.variables["CXXFLAGS"] = f"-DUSE_MKL -DLICENSE_KEY={SECRET}"
    return ["check"]


def link_a_line(sandbox):
    sandbox.write("app.c", "int omp_get_thread_num(void); int main(void) { return omp_get_thread_num(); }")
    return ["link", "--", "gcc", f"-DAPI_TOKEN={SECRET}", "app.c"]


def preinstall_an_address(sandbox):
    return ["preinstall", f"source @ {ADDRESS}/source.tar.gz"]


def bench_with_a_variable(sandbox):
    return ["bench", *SMALL, "--compare", f"API_KEY={SECRET}", blas(sandbox, "libopenblas.so.0", after="c[0] += 1")]


def find_an_address(sandbox):
    return ["find", ADDRESS]


def ask_for_flags(sandbox):
    return ["flags", "--compiler", f"gcc -DAPI_TOKEN={SECRET}"]


def check_a_launcher(sandbox):
    script = f"#!/bin/sh\nAPI_TOKEN={SECRET} LD_PRELOAD=/nowhere/libiomp5.so /bin/true --index {ADDRESS}\n"
    return ["check", sandbox.write("run.sh", script)]


def check_a_failed_configure(sandbox):
    return ["check", sandbox.write("tree/config.log", CONFIG_LOG.replace("-O2", f"-DAPI_KEY={SECRET}")).parent]


def preinstall_a_lock_file(sandbox):
    package = f'name = "a"\nversion = "1"\nvcs = {{type = "git", url = "{ADDRESS}", commit-id = "0"}}'
    return ["preinstall", sandbox.write("pylock.toml", f'lock-version = "1.0"\n[[packages]]\n{package}\n')]


def compare_snapshots(sandbox):
    bad = sample() | {"variables": {"OMP_PLACES": ADDRESS}}
    return ["diff", sandbox.write("a.json", json.dumps(sample())), sandbox.write("b.json", json.dumps(bad))]


def misuse_an_option(sandbox):
    return ["check", "--env", ADDRESS]


@pytest.mark.parametrize(
    "case",
    [
        explain_a_log,
        run_a_command,
        import_a_module,
        check_flags,
        link_a_line,
        preinstall_an_address,
        bench_with_a_variable,
        find_an_address,
        ask_for_flags,
        check_a_launcher,
        check_a_failed_configure,
        preinstall_a_lock_file,
        compare_snapshots,
        misuse_an_option,
    ],
)
def test_no_command_prints_one(sandbox, case):
    sandbox.venv()
    command, *arguments = case(sandbox)
    for format_ in FORMATS if case is run_a_command else ["json"]:
        done = sandbox.doctor(command, "--format", format_, *arguments)
        assert done.returncode in (0, 1, 2, 3)
        assert len(done.stdout + done.stderr) > 60
        assert SECRET[-6:] not in done.stdout + done.stderr


def test_what_a_watched_command_prints_passes_through(sandbox):
    assert sandbox.doctor("run", "--", "echo", ADDRESS).stdout.startswith(ADDRESS)


def test_the_python_api_holds_none():
    assert SECRET not in repr(mkldoctor.check(ADDRESS))
    assert SECRET not in repr(
        mkldoctor.explain(f"{ADDRESS} Illegal instruction\nlibGL.so.1: cannot open shared object")
    )


def test_a_fix_names_the_setting_that_holds_one(sandbox):
    sandbox.venv()
    finding = sandbox.finding("use-mkl-unlinked", *check_flags(sandbox))
    assert finding["fixes"][0]["summary"].endswith("in CXXFLAGS in the shell, remove -DUSE_MKL")


@pytest.mark.parametrize("word", [SECRET, ADDRESS, f"{ADDRESS} and more"])
def test_a_fix_takes_one_from_its_variable(sandbox, monkeypatch, word):
    monkeypatch.setenv("INDEX_PASSWORD", SECRET)
    sandbox.variables["INDEX_PASSWORD"] = SECRET
    finding = Finding("library-not-found", "error", "it fails", fixes=(fix("mend it", Command(("echo", word))),))
    (command,) = without_secrets(Report((finding,))).findings[0].fixes[0].commands
    assert SECRET not in command
    assert sandbox.shell(command).stdout == f"{word}\n"


def test_a_fix_whose_secret_no_variable_holds_is_no_longer_verified():
    tried = fix("mend it", Command(("echo", ADDRESS))).proven_by("model")
    (shown,) = (
        without_secrets(Report((Finding("library-not-found", "error", "it fails", fixes=(tried,)),))).findings[0].fixes
    )
    assert (shown.verified, shown.commands) == (False, [])
    assert "https://****@pypi.example.org" in shown.summary


@pytest.mark.parametrize("padding", range(220, 290, 10))
def test_a_secret_is_masked_where_a_long_line_is_cut(padding):
    address = "https://bob:s3cretS3CRETs3cret@example.org/simple"
    error = "libmkl_rt.so.2: cannot open shared object file"
    for line in (f"{address} {'x' * (padding + 10)} {error}", f"{error} {'x' * (padding - 30)} {address}"):
        assert "s3cr" not in repr(mkldoctor.explain(line).findings).lower()
