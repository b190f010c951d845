"""The program has no oneDNN or MKL in it, neither loaded nor linked in.

A framework gets these libraries when it is built. Installing or preloading one afterwards does nothing, because no code
calls it. On PyPI, `mxnet` has oneDNN from 1.7; before that only `mxnet-mkl` has, and `mxnet-native` never does.

A framework may say so itself: `not compiled with MKL support`, `MKL-DNN build is disabled`, `No SGEMM backend on CPU`.

Install a build that has it, or rebuild with the option on. MKL exists only for x86.
"""

import re

from mkldoctor.actions.packages import Install, Uninstall
from mkldoctor.atlas.framework_switches import MXNET_HAS_ONEDNN_FROM, SWITCHES
from mkldoctor.atlas.frameworks import FRAMEWORKS
from mkldoctor.atlas.packages import Pin
from mkldoctor.discovery.facts import Owner
from mkldoctor.engine import Rule
from mkldoctor.finding import Finding, Fix, fix
from mkldoctor.logs.messages.unused_backend import BackendMissing
from mkldoctor.rules.evidence import checks
from mkldoctor.rules.fixes import installs
from mkldoctor.runtime.facts import UnmetExpectation
from mkldoctor.text import listed, version_key

rule = Rule(__name__)

# The package, Python that prints how it was built, and the switches to build it with.
_PROJECTS = {
    "PyTorch": (
        "torch",
        "import torch; print(torch.__config__.show())",
        "USE_MKL=1 USE_MKLDNN=1, with mkl-devel there",
    ),
    "CTranslate2": ("ctranslate2", None, "-DWITH_MKL=ON, -DWITH_DNNL=ON, -DWITH_OPENBLAS=ON or -DWITH_RUY=ON"),
    "PaddlePaddle": ("paddlepaddle", None, "-DWITH_MKL=ON"),
    "MXNet": ("mxnet", "import mxnet.runtime as r; print(r.Features())", "-DUSE_MKLDNN=ON"),
}


@rule.on(UnmetExpectation)
def framework(fact: UnmetExpectation) -> Finding | None:
    if fact.is_loaded or fact.wanted.library != "onednn" or not fact.context.frameworks:
        return None
    module, owner = next(iter(fact.context.frameworks.items()))
    title = FRAMEWORKS[module].title
    return rule.finding(
        fact,
        f"{fact.wanted.unmet}: this {title} was built without oneDNN (MKL-DNN)",
        evidence=[f"{owner or title} neither loads oneDNN nor has it linked in", _instead(fact)],
        fixes=[
            _other_mxnet(owner) if module == "mxnet" and owner else None,
            fix(f"build {title} with {SWITCHES[module].build_option}"),
        ],
        cautions=["Installing or preloading oneDNN or MKL does nothing: this build has no code that calls it."],
    )


@rule.on(UnmetExpectation)
def anything_else(fact: UnmetExpectation) -> Finding | None:
    if fact.is_loaded:
        return None
    has_mkl = any(component.is_of("mkl", "mklml") for component in fact.components)
    return rule.finding(
        fact,
        f"{fact.wanted.unmet}: the program was not seen to load {fact.wanted.title}, or to be built with it",
        evidence=[_instead(fact)],
        fixes=[
            fix("if MKL is what you meant, expect `mkl`; oneDNN (once MKL-DNN) is another library")
            if has_mkl
            else None,
            fix(f"link the program to {fact.wanted.title}, or use a package that is built with it"),
        ],
    )


@rule.on(BackendMissing)
def not_compiled_in(fact: BackendMissing) -> Finding:
    imported = (name for name, (package, _, _) in _PROJECTS.items() if package in fact.clues.packages)
    project = fact.project or next(imported, None)
    package, probe, switches = _PROJECTS.get(project or "", (None, None, f"{fact.backend} turned on"))
    pip = fact.setup.pip
    official = package and pip and Install(pip, (Pin(package),), options=("--force-reinstall", *installs.ONLY_WHEELS))
    return rule.finding(
        fact,
        f"this build of {project or 'the program'} was compiled without {fact.backend}",
        evidence=[
            probe and checks.python(fact.setup, probe, "lists what was built in"),
            "Builds for Arm and POWER never have MKL; newer releases use other libraries there.",
        ],
        fixes=[
            fix(f"rebuild it from source with {switches}"),
            fix("replace it with the official prebuilt wheel", official)
            if official
            else fix("use another build, such as the official wheel"),
        ],
        cautions=["Installing MKL now changes nothing: the choice was made when it was compiled."],
    )


def _instead(fact: UnmetExpectation) -> str:
    names = dict.fromkeys(f"{component.name} {component.version or ''}".strip() for component in fact.components)
    return f"it loaded {listed(list(names), limit=6) or 'no MKL, oneDNN, BLAS or OpenMP'}"


def _other_mxnet(owner: Owner) -> Fix | None:
    name, version = owner.pin.name, (owner.pin.version or "").partition(".post")[0]
    if owner.installer.registry != "pypi" or owner.installer.refuses or not re.fullmatch(r"[\d.]+", version):
        return None
    if name == "mxnet-native":
        other = "mxnet"
    elif re.fullmatch(r"mxnet(-cu\d+)?", name) and (1, 2) < version_key(version) < MXNET_HAS_ONEDNN_FROM:
        other = "mxnet-mkl" if name == "mxnet" else f"{name}mkl"
    else:
        return None
    # Both own the same files, so the old one must go first.
    actions = Uninstall(owner.installer, (name,)), Install(owner.installer, (Pin(other, version),))
    return fix(f"swap it for {other}, the same release with oneDNN", *actions)
