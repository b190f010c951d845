"""Build real libraries, programs and environments in a folder, and run mkldoctor and its fixes on them."""

import json
import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

from jsonschema import Draft202012Validator

AMBIENT = re.compile(
    r"LD_|MKL|_?DNNL_|ONEDNN_|OMP_|KMP_|OPENBLAS_|BLIS_|CONDA_|VIRTUAL_ENV|PYTHON(PATH|HOME)"
    r"|(C|CXX|CPP|F|LD)FLAGS|LDLIBS|CMAKE_"
    r"|CPATH|LIBRARY_PATH|NO_COLOR"
)
CHECKOUT = Path(__file__).parents[1]
FUZZ_EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "400"))
PYTHON = f"python{sys.version_info[0]}.{sys.version_info[1]}"


def _closed(schema):
    """The published schema allows later keys. This release must emit none that it does not list."""
    return schema | {"additionalProperties": False} if "properties" in schema else schema


SCHEMA = Draft202012Validator(json.loads((CHECKOUT / "docs/report.schema.json").read_text(), object_hook=_closed))


def c_source(defines=(), calls=(), caller="use_all"):
    declarations = "".join(f"int {name}(void);\n" for name in calls)
    definitions = "".join(f"int {name}(void) {{ return 0; }}\n" for name in defines)
    body = "".join(f"{name}(); " for name in calls)
    return f"{declarations}{definitions}int {caller}(void) {{ {body}return 0; }}\n"


class Sandbox:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.variables = {name: value for name, value in os.environ.items() if not AMBIENT.match(name)}
        self.variables["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        self.prefix = self.folder / "env"
        self.site = self.prefix / "lib" / PYTHON / "site-packages"

    def write(self, path, content):
        path = self.folder / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def compile(self, path, source, *flags, links=(), rpath=None, runpath=None):
        path = self.write(path, "")
        command = ["gcc", "-w", "-x", "c", "-", "-x", "none", "-o", path, *flags, "-Wl,--no-as-needed", *links]
        if rpath or runpath:
            tags = "--disable-new-dtags" if rpath else "--enable-new-dtags"
            command += ["-Xlinker", tags, "-Xlinker", "-rpath", "-Xlinker", rpath or runpath]
        subprocess.run(command, input=source.encode(), check=True, cwd=self.folder)
        return path

    def library(self, path, defines=(), calls=(), *, soname=None, source="", flags=(), **linking):
        soname = ["-Xlinker", "-soname", "-Xlinker", soname or Path(path).name]
        return self.compile(path, source + c_source(defines, calls), "-shared", "-fPIC", *soname, *flags, **linking)

    def program(self, path, calls=(), *, source="", flags=(), **linking):
        tolerant = "-Wl,--unresolved-symbols=ignore-in-shared-libs"
        return self.compile(path, source + c_source((), calls, "main"), tolerant, *flags, **linking)

    def venv(self, python=sys.executable):
        """An empty virtualenv, made the active one."""
        subprocess.run([python, "-m", "venv", "--without-pip", self.prefix], check=True)
        self.site = next(self.prefix.glob("lib/python*/site-packages"))
        self.variables |= {"VIRTUAL_ENV": str(self.prefix), "PATH": f"{self.prefix}/bin:{self.variables['PATH']}"}
        return self.prefix

    def install(self, *requirements):
        """Real packages, into the virtualenv."""
        links = [f"--find-links={link}" for link in os.environ.get("PIP_FIND_LINKS", "").split()]
        command = ["uv", "pip", "install", "-q", "--link-mode=copy", "-p", self.prefix, *links, *requirements]
        subprocess.run(command, check=True, env=self.variables)

    def extension(self, module, calls=(), *, source="", flags=(), **linking):
        """A Python extension module that makes its calls when it is imported."""
        name = module.rpartition(".")[2]
        code = f"""#include <Python.h>
            {source}{c_source((), calls, f"use_{name}")}
            static struct PyModuleDef module = {{PyModuleDef_HEAD_INIT, "{name}", NULL, -1, NULL}};
            PyMODINIT_FUNC PyInit_{name}(void) {{ use_{name}(); return PyModule_Create(&module); }}"""
        path = self.site / (module.replace(".", "/") + sysconfig.get_config_var("EXT_SUFFIX"))
        return self.compile(path, code, "-shared", "-fPIC", f"-I{sysconfig.get_path('include')}", *flags, **linking)

    def record(self, name, version, files, requires=()):
        """The metadata that pip leaves for a package that owns these files."""
        folder = self.site / f"{name.replace('-', '_')}-{version}.dist-info"
        rows = [f"{os.path.relpath(file, self.site)},sha256={name},{file.stat().st_size}\n" for file in files]
        lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
        self.write(folder / "METADATA", "\n".join([*lines, *(f"Requires-Dist: {line}" for line in requires), ""]))
        self.write(folder / "RECORD", "".join(rows))
        self.write(folder / "INSTALLER", "pip\n")

    def run(self, *command, stdin=b""):
        stdin = stdin.encode() if isinstance(stdin, str) else stdin
        done = subprocess.run(command, input=stdin, capture_output=True, cwd=self.folder, env=self.variables)
        done.stdout, done.stderr = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
        return done

    def shell(self, *lines):
        return self.run("bash", "-ec", "\n".join(lines))

    def doctor(self, *arguments, stdin=b""):
        done = self.run(sys.executable, "-m", "mkldoctor", *arguments, stdin=stdin)
        assert "Traceback (most recent call last):\n  File" not in done.stderr or "/mkldoctor/" not in done.stderr, (
            done.stderr
        )
        return done

    def report(self, command, *arguments, stdin=b""):
        """The JSON report, checked against its schema, with the exit status under `exit`."""
        done = self.doctor(command, "--format", "json", *arguments, stdin=stdin)
        report = json.loads(done.stdout)
        SCHEMA.validate(report)
        return report | {"exit": done.returncode}

    def problems(self, command, *arguments, stdin=b""):
        findings = self.report(command, *arguments, stdin=stdin)["findings"]
        return [finding for finding in findings if finding["severity"] != "info"]

    def finding(self, rule, command, *arguments):
        """The only error or warning, which must be this rule's."""
        problems = self.problems(command, *arguments)
        assert [finding["rule"] for finding in problems] == [rule], problems
        return problems[0]

    def assert_cures(self, finding, trigger):
        """The trigger fails, and passes once the first fix is pasted into a shell."""
        assert self.shell(trigger).returncode != 0
        done = self.shell(*finding["fixes"][0]["commands"], trigger)
        assert done.returncode == 0, done.stderr


def text_of(finding):
    """All that a finding says, for `in`."""
    return json.dumps(finding, ensure_ascii=False)
