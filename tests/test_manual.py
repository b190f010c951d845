"""The manual is true: its examples run, its links lead somewhere, and what is generated is current."""

import json
import re
import shlex
import sys

import pytest

from mkldoctor.engine import rule_names
from tests.manual import PAGES, blocks
from tests.sandbox import CHECKOUT, SCHEMA
from tools import rule_reference


def examples():
    lines = [line for block in blocks("sh") for line in block.splitlines()]
    lines += [line[2:] for block in blocks("text") for line in block.splitlines() if line.startswith("$ ")]
    return sorted({line for line in lines if re.match(r"(.*\| )?mkldoctor ", line)})


@pytest.mark.parametrize("line", examples())
def test_an_example_runs(sandbox, line):
    """In an empty environment, so most of what they name is missing. That must be an answer, and no wrong usage."""
    sandbox.venv()
    sandbox.variables["PIP_NO_INDEX"] = "1"
    doctor = f'mkldoctor() {{ {shlex.quote(sys.executable)} -m mkldoctor "$@"; }}'
    done = sandbox.shell(doctor, line)
    assert done.returncode in (0, 1, 3), done.stderr
    assert done.stdout
    assert "Traceback" not in done.stderr


def test_each_block_of_output_has_a_test():
    tests = "".join(path.read_text() for path in CHECKOUT.glob("tests/*/*.py"))
    calls = [f'assert_printed("{name}", {number},' for name in PAGES for number in range(len(blocks("text", name)))]
    assert [call for call in calls if call not in tests] == []


def test_the_json_example_fits_the_schema():
    (example,) = blocks("json")
    SCHEMA.validate(json.loads(example))


@pytest.mark.parametrize("page", PAGES.values(), ids=list(PAGES))
def test_links_lead_somewhere(page):
    for file, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        text = (page.parent / file if file else page).read_text()
        anchors = [
            re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"^#+ (.*)", text, re.M)
        ]
        assert not heading or heading in anchors, f"{file}#{heading}"


def test_the_rule_reference_is_current():
    assert rule_reference.PAGE.read_text() == rule_reference.reference(), "run python -m tools.rule_reference"


def test_each_rule_has_one_file_and_a_test():
    names = rule_names()
    tests = "".join(path.read_text() for path in CHECKOUT.glob("tests/**/*.py"))
    assert len(names) == len(set(names))
    assert [name for name in names if f'"{name}"' not in tests] == []


@pytest.mark.parametrize(
    ("words", "completion"),
    [
        ("mkldoctor pre", "preinstall"),
        ("mkldoctor check --format sa", "sarif"),
        ("mkldoctor check --ignore shad", "shadowed-library"),
        ("mkldoctor explain shad", "shadowed-library"),
    ],
)
def test_shell_completion(sandbox, words, completion):
    sandbox.variables |= {
        "_MKLDOCTOR_COMPLETE": "bash_complete",
        "COMP_WORDS": words,
        "COMP_CWORD": str(words.count(" ")),
    }
    assert f"plain,{completion}" in sandbox.doctor().stdout.splitlines()
