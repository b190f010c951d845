"""The libraries, tools and sources of the trial, at fixed versions and in one cache."""

from __future__ import annotations

import re
import shlex
import shutil
from pathlib import Path

import click

from tools.projects.recipe import Recipe
from tools.wild.toolbox import Done, Toolbox, run_script

_MKL = ("mkl==2025.3.1", "mkl-devel==2025.3.1", "mkl-include==2025.3.1")
_FROM_CONDA = {
    "CONDA_MKL": _MKL,
    "OPENBLAS": ("openblas==0.3.30",),
    "TOOLS": ("python=3.11", "pip", "meson==1.12.0", "cython==3.0.12", "numpy==2.2.6", "libtool=2.5", "ccache=4"),
}
_FROM_PIP = (*_MKL, "intel-openmp==2025.3.3", "tbb==2022.3.1")
_ON_PATH = ("meson", "cython", "libtoolize", "ccache")  # the rest of $TOOLS stays out of CMake's sight
_DEBIAN = "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] http://deb.debian.org/debian {} main"


class Workshop:
    def __init__(self, cache: Path) -> None:
        self.cache = cache
        self._toolbox = Toolbox(cache)
        self._prefixes = {name: cache / name.lower() for name in (*_FROM_CONDA, "PIP_MKL")}
        self._variables = {name: value for name, value in self._toolbox.variables.items() if name != "CONDA_PKGS_DIRS"}
        self._variables |= {name: str(prefix) for name, prefix in self._prefixes.items()}
        self._variables |= {"JUDGES": str(Path(__file__).with_name("judges")), "CCACHE_DIR": f"{cache}/ccache"}
        self._variables |= {f"CMAKE_{language}_COMPILER_LAUNCHER": "ccache" for language in ("C", "CXX")}

    def install(self) -> None:
        """Only what is not there yet."""
        (self.cache / "bin").mkdir(parents=True, exist_ok=True)
        for name, packages in _FROM_CONDA.items():
            self._make(
                self._prefixes[name], f'micromamba create -qy -p "${name}" -c conda-forge {shlex.join(packages)}'
            )
        venv = f'"$TOOLS/bin/python" -m venv "$PIP_MKL"; "$PIP_MKL/bin/pip" install -q {shlex.join(_FROM_PIP)}'
        self._make(self._prefixes["PIP_MKL"], venv)
        for program in _ON_PATH:
            (link := self.cache / "bin" / program).unlink(missing_ok=True)
            link.symlink_to(self._prefixes["TOOLS"] / "bin" / program)

    def source_of(self, recipe: Recipe) -> Path:
        kind, _, rest = recipe.source.partition(" ")
        if kind == "folder":
            return recipe.home / rest
        if kind not in ("pypi", "debian"):
            raise click.ClickException(f"{recipe.name} has a source of an unknown kind: {recipe.source}")
        source = self.cache / "sources" / re.sub(r"[^\w.]+", "-", rest)
        source.parent.mkdir(exist_ok=True)
        download = _from_pypi(rest) if kind == "pypi" else _from_debian(*rest.split())
        steps = ['work=$(mktemp -d -p .); trap \'rm -rf "$OLDPWD/$work"\' EXIT; cd "$work"', download]
        self._make(source, "\n".join([*steps, f"mv unpacked {shlex.quote(str(source))}"]))
        prepared = source / f".prepared-{recipe.name}"
        self._make(prepared, f"cd {shlex.quote(str(source))}\n{recipe.prepare}\ntouch {prepared.name}")
        return source

    def run(self, script: str, folder: Path, source: Path, shell: str) -> Done:
        variables = self._variables | {"SOURCE": str(source)}
        conda, venv = variables["CONDA_MKL"], variables["PIP_MKL"]
        variables |= {
            "module": {"MKLROOT": conda},
            "conda": {"CONDA_PREFIX": conda, "PATH": f"{conda}/bin:{variables['PATH']}"},
            "pip": {"VIRTUAL_ENV": venv, "PATH": f"{venv}/bin:{variables['PATH']}"},
        }[shell]
        return run_script(script, folder, variables)

    def _make(self, path: Path, script: str) -> None:
        if path.exists():
            return
        done = run_script(script, self.cache, self._variables)
        if done.returncode:
            shutil.rmtree(path, ignore_errors=True)
            raise click.ClickException(f"{path} could not be made:\n{done.stdout}{done.stderr}")


def _from_pypi(pin: str) -> str:
    """pip unpacks the source, and then stops for want of its build back end."""
    options = "--no-clean --no-deps --no-build-isolation --no-binary :all:"
    return (
        f'TMPDIR=$PWD "$TOOLS/bin/pip" download -q {options} {shlex.quote(pin)} || true; mv pip-download-*/* unpacked'
    )


def _from_debian(release: str, pin: str) -> str:
    """Upstream's own archive, fetched by an apt that has a state of its own."""
    return f"""
        echo {shlex.quote(_DEBIAN.format(release))} > sources.list
        mkdir -p lists/partial unpacked
        apt=(apt-get -qq -oDir::Etc::{{SourceList="$PWD/sources.list",SourceParts=-}})
        apt+=(-oDir::{{State::Lists,Cache}}="$PWD/lists")
        "${{apt[@]}}" update
        "${{apt[@]}}" source --download-only --tar-only {shlex.quote(pin)}
        tar -xf ./*.orig.tar.* -C unpacked --strip-components 1
    """
