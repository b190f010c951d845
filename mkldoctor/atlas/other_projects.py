"""The projects whose errors are most often taken for MKL's, by their symbols and libraries."""

from __future__ import annotations

import re
from typing import NamedTuple

from mkldoctor.atlas.packages import NO_PACKAGES, PackageNames, WantedFile


class OtherProject(NamedTuple):
    title: str
    names: str  # matches a C symbol, a C++ namespace or a library's stem
    cause: str
    remedy: str
    packages: PackageNames = NO_PACKAGES


_ONE_CUDA = (
    "keep one set of CUDA libraries: take the toolkit off LD_LIBRARY_PATH, or install the release that is asked for"
)
OTHER_PROJECTS = (
    OtherProject(
        "cuBLAS (CUDA)", r"(lib)?cublas.*", "Its libraries are missing, or from two CUDA releases.", _ONE_CUDA
    ),
    OtherProject("cuDNN (CUDA)", r"(lib)?cudnn.*", "Its libraries are missing, or from two cuDNN releases.", _ONE_CUDA),
    OtherProject("nvJitLink (CUDA)", r"(lib|__)?nvJitLink.*", "It is older than the cuSPARSE that uses it.", _ONE_CUDA),
    OtherProject(
        "NVIDIA's driver",
        r"libcuda|libnvidia-.*",
        "The host supplies it; no package does.",
        "install the driver, start the container with --gpus all, or use a CPU build",
    ),
    OtherProject(
        "CUDA",
        r"(lib|__)?(cuda|cufft|curand|cusparse|cusolver|cupti|cufile|nccl|nvrtc|nvinfer|nvToolsExt|nvshmem|npp).*",
        "Its libraries are missing, or from two CUDA releases.",
        _ONE_CUDA,
    ),
    OtherProject(
        "PyTorch",
        r"c10|c10d|at|torch|caffe2|TH[A-Z]\w+|lib(c10|torch|caffe2|shm).*",
        "The file was built for a different PyTorch release or C++ ABI, or a leftover libc10 or libtorch is loaded.",
        "install the build that matches the installed torch, or rebuild it; import torch first; remove old copies",
    ),
    OtherProject(
        "TensorFlow",
        r"tensorflow|tsl|libtensorflow.*",
        "The file was built for a different TensorFlow release or C++ ABI.",
        "install the release that matches the installed tensorflow, or rebuild it",
    ),
    OtherProject(
        "OpenCV",
        r"cv|libopencv.*",
        "The file was built against another OpenCV release or C++ ABI, or not linked to one of its modules.",
        "rebuild it against the installed OpenCV, with `pkg-config --libs opencv4`",
    ),
    *(
        OtherProject(
            "OpenGL",
            soname.partition(".")[0],
            "OpenCV's wheel needs it and servers lack it; opencv-python-headless does without.",
            "install the system's OpenGL library",
            WantedFile(soname),
        )
        for soname in ("libGL.so.1", "libEGL.so.1", "libGLX.so.0", "libOpenGL.so.0")
    ),
    OtherProject(
        "GLib",
        r"libg(lib|thread)-2.0",
        "OpenCV's wheel needs it and slim images lack it.",
        "install the system's GLib",
        WantedFile("libglib-2.0.so.0"),
    ),
    OtherProject(
        "Intel's compiler runtime",
        r"lib(imf|svml|intlc|irng|irc|ifcore|ifcoremt|ifport|sycl)|_*(intel|svml)_\w+|for_\w+",
        "The file was built with Intel's compiler, whose libraries are not in MKL's folder.",
        "source oneAPI's setvars.sh, or link with -static-intel",
    ),
    OtherProject(
        "Protocol Buffers or Abseil", r"google|absl|libprotobuf.*", "Two releases are mixed.", "keep one, and rebuild"
    ),
    OtherProject(
        "Python", r"_?Py[A-Z_]\w+|libpython.*", "The file was built for another Python.", "rebuild it for this one"
    ),
    OtherProject(
        "MPI", r"(o?mpi|P?MPI)_\w+|libmpi.*", "It was built with another MPI.", "load the MPI that it was built with"
    ),
    OtherProject(
        "ROCm",
        r"(lib)?(hip|roc|amdhip|MIOpen)\w+",
        "It is missing, or of another release.",
        "install the matching ROCm",
    ),
    OtherProject(
        "the C++ library",
        r"std|__cxa_\w+|__gxx_\w+",
        "The file was built with a newer compiler than this libstdc++, or linked with gcc in place of g++.",
        "install a newer libstdc++, or rebuild it here with g++",
    ),
)


def other_project_of(name: str) -> OtherProject | None:
    return next((project for project in OTHER_PROJECTS if re.fullmatch(project.names, name)), None)
