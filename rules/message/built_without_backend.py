"""The framework was built without MKL, oneDNN or another back end that the call needs.

It says `not compiled with MKL support`, `MKL-DNN build is disabled` or `No SGEMM backend on CPU`. That is decided when
the framework is compiled, so installing MKL afterwards changes nothing.

Install a build that has the back end, or rebuild with it. MKL exists only for x86.
"""

from mkldoctor.actions import Install, Pin, Run
from mkldoctor.facts.run_messages import BackendMissing
from mkldoctor.finding import Finding, fix
from mkldoctor.rules import Rule
from mkldoctor.rules.remedies import unseen
from mkldoctor.text import quote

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


@rule.on(BackendMissing)
def not_compiled_in(fact: BackendMissing) -> Finding:
    imported = (name for name, (package, _, _) in _PROJECTS.items() if package in fact.clues.packages)
    project = fact.project or next(imported, None)
    package, probe, switches = _PROJECTS.get(project or "", (None, None, f"{fact.backend} turned on"))
    pip = fact.setup.pip
    official = package and pip and Install(pip, (Pin(package),)).commands()[0]
    return rule.finding(
        fact,
        f"this build of {project or 'the program'} was compiled without {fact.backend}",
        evidence=[
            probe and unseen.tell(f"{unseen.python(fact.clues)} -c {quote(probe)}", "lists what was built in"),
            "Builds for Arm and POWER never have MKL; newer releases use other libraries there.",
        ],
        fixes=[
            fix(f"rebuild it from source with {switches}"),
            fix("replace it with the official prebuilt wheel", Run(f"{official} --force-reinstall --only-binary :all:"))
            if official
            else fix("use another build, such as the official wheel"),
        ],
        cautions=["Installing MKL now changes nothing: the choice was made when it was compiled."],
    )
