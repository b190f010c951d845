"""Real projects, each at one release. Its dependency list is the one that it published with that release."""

from __future__ import annotations

from typing import NamedTuple


class PublishedProject(NamedTuple):
    kind: str  # a key of `workflows.WORKFLOWS`
    release: str  # `name==version` on PyPI, or conda's spec
    choices: str = ""  # what its user asks of the solver beside that
    from_pypi: str = ""  # what its user adds to conda's packages

    def __str__(self) -> str:
        return " ".join(filter(None, (self.release, self.choices, self.from_pypi)))


_MKL_BLAS = "libblas=*=*mkl"
_FAISS_FOR_MKL = "libfaiss=1.10.0=cpu_mkl_h158aa43_100"

PROJECTS = (
    PublishedProject("uv", "mkl-service==2.5.2"),
    PublishedProject("uv", "umap-learn==0.5.7"),
    PublishedProject("uv", "pypardiso==0.4.6"),
    PublishedProject("uv", "sparse-dot-mkl==0.9.9", "mkl"),
    PublishedProject("uv", "implicit==0.7.2"),
    PublishedProject("poetry", "mkl-random==1.2.10"),
    PublishedProject("poetry", "imbalanced-learn==0.13.0"),
    PublishedProject("poetry", "lightgbm==4.6.0"),
    PublishedProject("pylock", "mkl-fft==2.0.0"),
    PublishedProject("pylock", "cvxpy==1.6.5"),
    PublishedProject("pylock", "statsmodels==0.14.4"),
    PublishedProject("pixi", "faiss=1.10.0", _FAISS_FOR_MKL),
    PublishedProject("pixi", "lightgbm"),
    PublishedProject("pixi", "scikit-learn", from_pypi="xgboost-cpu"),
    PublishedProject("environment.yml", "faiss=1.10.0", f"{_FAISS_FOR_MKL} mkl<2026"),
    PublishedProject("environment.yml", "numexpr", from_pypi="mkl-service==2.5.2"),
    PublishedProject("environment.yml", "mkl_fft", _MKL_BLAS),
    PublishedProject("explicit", "scipy", _MKL_BLAS),
    PublishedProject("explicit", "numba"),
    PublishedProject("explicit", "r-base", _MKL_BLAS),
)
