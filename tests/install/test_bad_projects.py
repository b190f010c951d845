"""A manifest or lock file that cannot be judged gets one line, and no verdict."""

import pytest

from mkldoctor import limits
from mkldoctor.commands.preinstall import preinstall
from mkldoctor.formats.toml import parse_toml, toml_text
from mkldoctor.formats.yaml import parse_yaml

ROOT = '[[package]]\nname = "a"\nsource = {virtual = "."}\ndependencies = [{name = "b"}]\n'
FOR_WINDOWS = '[[packages]]\nname = "a"\nversion = "1"\nwheels = [{path = "a-1-py3-none-win_amd64.whl"}]\n'
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
CASES = [
    ("uv.lock", None, "no such file"),
    ("environment.yml", None, "no such file"),
    ("uv.lock", "", "states no version"),
    ("uv.lock", "version = 2\n", "has version 2"),
    ("uv.lock", "version = 1\n[[package", "not valid TOML"),
    ("uv.lock", f"version = 1\n{ROOT}", "'b' is missing"),
    ("uv.lock", "version = 1\npackage = 3\n", "damaged"),
    ("uv.lock", 'version = 1\nrequires-python = "==3.0.*"\n', "needs Python ==3.0.*"),
    ("uv.lock", b"\x1f\x8b\0\0", "compressed"),
    ("poetry.lock", '[metadata]\nlock-version = "3.0"\n', "has version 3.0"),
    ("pylock.toml", 'lock-version = "2.0"\n', "has version 2.0"),
    ("pylock.toml", f'lock-version = "1.0"\n{FOR_WINDOWS}', "a 1 is locked with no wheel for Python"),
    ("pylock.dev.toml", 'lock-version = "1.0"\nenvironments = ["os_name == \'nt\'"]\n', "only for other environments"),
    ("pyproject.toml", "[tool.poetry.dependencies]\n", "run `poetry lock`"),
    ("pixi.lock", "version: 99\n", "has version 99"),
    ("pixi.lock", "version: 6\nenvironments: {default: {packages: {win-64: []}}}\n", "it has win-64"),
    ("pixi.lock", "version: 6\n", "'environments' is missing"),
    ("environment.yml", "dependencies: [a\n", "not valid YAML"),
    ("environment.yml", "- a\n", "no YAML mapping"),
    ("environment.yml", "name: a\n", "no `dependencies`"),
    ("environment.yml", "dependencies: numpy\n", "damaged"),
    ("environment.yml", "dependencies: " + "[" * 150 + "]" * 150, str(limits.YAML_DEPTH)),
    ("environment.yml", ALIASES, str(limits.YAML_VALUES)),
    ("list.txt", "@EXPLICIT\nnumpy=2\n", "not the address of a conda package"),
    ("list.txt", "@EXPLICIT\nfile:///channel/osx-arm64/a-1-0.conda\n", "it is for osx-arm64"),
]


@pytest.mark.parametrize(("name", "text", "said"), CASES, ids=[f"{name}: {said}" for name, _, said in CASES])
def test_it_is_refused(sandbox, name, text, said):
    report = preinstall(sandbox.folder / name if text is None else sandbox.write(name, text))
    (gap,) = report.unknown
    assert (report.status, said in gap.reason) == ("unknown", True), gap


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_read(sandbox, encoding):
    lock = sandbox.write("pylock.toml", 'lock-version = "1.0"\r\npackages = []\r\n'.encode(encoding))
    assert preinstall(lock).status == "healthy"


@pytest.mark.parametrize("arguments", [["--conda"], ["--conda", "a", "-c", "conda-forge"], ["--channel", "a", "b"]])
def test_wrong_usage(sandbox, arguments):
    assert sandbox.doctor("preinstall", *arguments).returncode == 2


def test_yaml_keeps_versions_as_they_are_written():
    document = parse_yaml("a: &v 3.10\nb: [*v, no]\n")
    assert (document, document["b"][1].line) == ({"a": "3.10", "b": ["3.10", "no"]}, 2)


def test_a_copy_of_a_manifest_means_the_same():
    table = {"a b": {"c.d": {}, "e": [{"f": 'g"\\\n\u00e9'}, 1]}, "h": True}
    assert parse_toml(toml_text(table)) == table
