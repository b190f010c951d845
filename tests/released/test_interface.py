"""What a release has promised keeps working. Each `VERSION.json` here records one, and is never edited."""

import json
import re
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

import mkldoctor
from mkldoctor.engine import rule_names
from mkldoctor.report import FORMATS
from tests.sandbox import SCHEMA

SNAPSHOTS = Path(__file__).parents[1] / "snapshots/__snapshots__/test_output.ambr"


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.json")), ids=lambda path: path.stem)
def release(request):
    return json.loads(request.param.read_text())


def keys_in(schema, path=""):
    if isinstance(schema, dict):
        for key, value in schema.items():
            if key not in ("description", "required", "enum"):
                yield f"{path}/{key}"
                yield from keys_in(value, f"{path}/{key}")


def test_commands_keep_their_options(sandbox, release):
    for command, options in release["options"].items():
        assert set(options) <= set(re.findall(r"-[\w-]+", sandbox.doctor(command, "--help").stdout)), command


def test_names_stay(release):
    assert set(release["rules"]) <= set(rule_names())
    assert set(release["formats"]) <= set(FORMATS)
    assert all(getattr(mkldoctor, name) for name in release["exports"])


def test_the_schema_only_grows(release):
    assert set(keys_in(release["schema"])) <= set(keys_in(SCHEMA.schema))
    assert SCHEMA.is_valid(release["stored report"])


def test_todays_reports_fit_the_released_schema(release):
    reports = re.findall(r"^  \{$.*?^  \}$", SNAPSHOTS.read_text(), re.M | re.S)
    untimed = [json.loads(report.replace(": ISA", ': "ISA"')) for report in reports if "TIME" not in report]
    assert len(untimed) > 15
    for report in untimed:
        Draft202012Validator(release["schema"]).validate(report)


def test_stored_configuration_still_applies(sandbox, release):
    sandbox.program("app", ["dnnl_sgemm"], links=[sandbox.library("libs/libdnnl.so.2", ["dnnl_sgemm"])])
    assert sandbox.doctor("check", "app").returncode == 1
    sandbox.write("pyproject.toml", f"[tool.mkldoctor]\nstrict = true\nignore = {json.dumps(release['rules'])}\n")
    assert sandbox.doctor("check", "app").returncode == 0


def test_the_python_api_keeps_its_attributes(sandbox):
    program = sandbox.program("app", ["dnnl_sgemm"], links=[sandbox.library("lib/libdnnl.so.2", ["dnnl_sgemm"])])
    report = mkldoctor.check(
        program, python=sandbox.venv(), imports=(), pid=None, smoke=False, root=None, env={}, timeout=5, tree=True
    )
    (finding,) = report.findings
    assert (report.status, report.count("error"), report.unknown) == ("error", 1, ())
    assert report.details["environment"].prefix == str(sandbox.prefix)
    assert (finding.rule, finding.severity) == ("library-off-path", "error")
    first = finding.fixes[0]
    texts = [finding.summary, *finding.evidence, *finding.cautions, first.summary, *first.commands, *first.notes]
    assert all(isinstance(text, str) for text in texts)
    assert first.verified is True
    assert report.without([finding.rule]).status == "healthy"
