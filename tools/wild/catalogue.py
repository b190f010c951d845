"""The environments, each with the imports that a user would name and a program that proves it works."""

from __future__ import annotations

from typing import NamedTuple

from tools.wild.toolbox import PYTHON

_MATRIX = "import numpy as np; a = np.random.rand(300, 300); assert np.allclose(np.linalg.solve(a, a @ a), a); "
_DATA = "import numpy as np; x = np.random.rand(400, 16).astype('float32'); y = (x[:, 0] > 0.5).astype(int); "
_CONVOLUTION = (
    "import torch; torch.nn.Conv2d(3, 8, 3)(torch.ones(2, 3, 32, 32)); torch.ones(99, 99) @ torch.ones(99, 99); "
)
_SPARSE = "import numpy as np, scipy.sparse as s; a = s.identity(50, format='csr') * 2; b = np.ones(50); "
_MKL = "libblas=*=*mkl"
_MKL_SERVICE = "import mkl; mkl.get_version_string(); mkl.set_num_threads(2)"
_FAISS = _DATA + "import faiss; i = faiss.IndexFlatL2(16); i.add(x); i.search(x, 2)"
_LIGHTGBM = _DATA + "import lightgbm as g; g.train({'verbose': -1}, g.Dataset(x, y), 2)"
_KMEANS = _DATA + "import sklearn.cluster as c; c.KMeans(3).fit(x)"


class EnvironmentSpec(NamedTuple):
    name: str
    kind: str  # a key of `kinds.KINDS`
    packages: str  # what its user asked for
    imports: str
    proof: str  # Python, or R where there is nothing to import
    held: str = ""  # bounds that only the pins keep, as if it had been made before a release that breaks it
    over_conda: str = ""  # what pip adds to a conda environment

    @property
    def conda_specs(self) -> list[str]:
        if self.kind in ("pip", "uv", "poetry"):
            return []
        return [*([f"python={PYTHON}"] if self.imports else []), *self.packages.split()]

    @property
    def pypi_specs(self) -> list[str]:
        return (self.over_conda if self.conda_specs else self.packages).split()


# One small environment of each kind.
QUICK = (
    "lightgbm",
    "uv-mkl-service",
    "poetry-mkl-service",
    "pixi-faiss",
    "conda-numpy-openblas",
    "yml-numpy-mkl",
    "pip-over-conda-mkl",
)

ENVIRONMENTS = (
    EnvironmentSpec(
        "tensorflow",
        "pip",
        "tensorflow-cpu",
        "tensorflow",
        "import tensorflow as tf; tf.nn.conv2d(tf.ones((1, 8, 8, 3)), tf.ones((3, 3, 3, 4)), 1, 'SAME')",
    ),
    EnvironmentSpec(
        "jax", "pip", "jax", "jax", "import jax.numpy as j; j.linalg.svd(j.ones((50, 50)) @ j.ones((50, 50)))"
    ),
    EnvironmentSpec(
        "openvino",
        "pip",
        "openvino",
        "openvino",
        "import openvino as ov, openvino.opset13 as o; p = o.parameter([2, 2]); "
        "ov.compile_model(ov.Model([o.relu(p)], [p]), 'CPU')",
    ),
    EnvironmentSpec(
        "onnxruntime",
        "pip",
        "onnxruntime",
        "onnxruntime,numpy",
        _MATRIX + "import onnxruntime as r; r.get_available_providers()",
    ),
    EnvironmentSpec(
        "xgboost", "pip", "xgboost-cpu", "xgboost", _DATA + "import xgboost as g; g.train({}, g.DMatrix(x, y), 2)"
    ),
    EnvironmentSpec(
        "lightgbm",
        "pip",
        "lightgbm",
        "lightgbm",
        _LIGHTGBM,
    ),
    EnvironmentSpec(
        "faiss",
        "pip",
        "faiss-cpu",
        "faiss",
        _FAISS,
    ),
    EnvironmentSpec(
        "opencv", "pip", "opencv-python-headless", "cv2", _DATA + "import cv2; cv2.gemm(x, x.T, 1, None, 0)"
    ),
    EnvironmentSpec(
        "numba",
        "pip",
        "numba scipy",
        "numba",
        _DATA + "import numba; numba.njit(parallel=True)(lambda v: (v * 2).sum())(x)",
    ),
    EnvironmentSpec(
        "pypardiso",
        "pip",
        "pypardiso",
        "pypardiso",
        _SPARSE + "import pypardiso; assert pypardiso.spsolve(a, b)[0] == 0.5",
    ),
    EnvironmentSpec("mkl-fft", "pip", "mkl-fft", "mkl_fft", _DATA + "import mkl_fft; mkl_fft.fft(x)"),
    EnvironmentSpec(
        "scikit-learn",
        "pip",
        "scikit-learn pandas matplotlib",
        "sklearn.cluster,pandas",
        _KMEANS,
    ),
    EnvironmentSpec(
        "sklearnex",
        "pip",
        "scikit-learn-intelex",
        "sklearnex",
        _DATA + "from sklearnex.cluster import KMeans; KMeans(3).fit(x)",
    ),
    EnvironmentSpec(
        "cvxopt",
        "pip",
        "cvxopt",
        "cvxopt",
        "import cvxopt as c, cvxopt.lapack as l; l.potrf(c.matrix([[2.0, 0], [0, 2]]))",
    ),
    EnvironmentSpec(
        "cvxpy",
        "pip",
        "cvxpy",
        "cvxpy",
        "import cvxpy as c; v = c.Variable(3); c.Problem(c.Minimize(c.sum_squares(v - 1))).solve('SCS')",
    ),
    EnvironmentSpec(
        "pyscf", "pip", "pyscf", "pyscf", "import pyscf; pyscf.M(atom='H 0 0 0; H 0 0 1', verbose=0).RHF().run()"
    ),
    EnvironmentSpec(
        "casadi",
        "pip",
        "casadi",
        "casadi",
        _MATRIX + "import casadi as c; v = c.SX.sym('v'); c.nlpsol('s', 'ipopt', {'x': v, 'f': v * v})(x0=1)",
    ),
    EnvironmentSpec("spacy", "pip", "spacy", "spacy", _MATRIX + "import spacy; spacy.blank('en')('two words')"),
    EnvironmentSpec(
        "paddle-3",
        "pip",
        "paddlepaddle setuptools",
        "paddle",
        "import paddle; a = paddle.ones([64, 64]); paddle.matmul(a, a)",
    ),
    EnvironmentSpec(
        "openblas-wheel",
        "pip",
        "scipy-openblas32",
        "scipy_openblas32",
        "import scipy_openblas32 as o; o.get_openblas_config()",
    ),
    EnvironmentSpec(
        "conda-pytorch", "conda", "pytorch-cpu torchvision", "torch,torchvision", _CONVOLUTION + "import torchvision"
    ),
    EnvironmentSpec(
        "conda-r-mkl",
        "conda",
        f"r-base {_MKL}",
        "",
        "a <- matrix(runif(90000), 300); stopifnot(isTRUE(all.equal(solve(a, a %*% a), a)))",
    ),
    EnvironmentSpec(
        "conda-scipy-mkl",
        "conda",
        f"scipy scikit-learn {_MKL}",
        "scipy.linalg,sklearn",
        _MATRIX + "import scipy.linalg as l, sklearn; l.svd(a)",
    ),
    EnvironmentSpec(
        "conda-scipy-openblas",
        "conda",
        "scipy numexpr libblas=*=*openblas",
        "scipy.linalg,numexpr",
        _MATRIX + "import scipy.linalg as l; l.svd(a)",
    ),
    EnvironmentSpec("conda-numpy-blis", "conda", "numpy libblas=*=*blis", "numpy", _MATRIX),
    EnvironmentSpec(
        "conda-mkl-service",
        "conda",
        f"mkl-service mkl_fft numpy {_MKL}",
        "mkl,mkl_fft",
        _MATRIX + "import mkl, mkl_fft; mkl_fft.fft(a)",
    ),
    EnvironmentSpec(
        "conda-lightgbm",
        "conda",
        "lightgbm numba",
        "lightgbm,numba",
        _LIGHTGBM,
    ),
    EnvironmentSpec(
        "conda-faiss",
        "conda",
        "faiss-cpu mkl<2026",
        "faiss",
        _FAISS,
    ),
    EnvironmentSpec("conda-numpy-openblas", "conda", "numpy libblas=*=*openblas", "numpy", _MATRIX),
    EnvironmentSpec("uv-mkl-service", "uv", "mkl-service==2.5.2", "mkl", _MKL_SERVICE, held="mkl<2026"),
    EnvironmentSpec("uv-scikit-learn", "uv", "scikit-learn", "sklearn.cluster", _KMEANS),
    EnvironmentSpec("poetry-mkl-service", "poetry", "mkl-service==2.5.2", "mkl", _MKL_SERVICE, held="mkl<2026"),
    EnvironmentSpec("poetry-lightgbm", "poetry", "lightgbm", "lightgbm", _LIGHTGBM),
    EnvironmentSpec(
        "pixi-faiss", "pixi", "pip faiss-cpu=1.10.0 libfaiss=1.10.0=cpu_mkl*", "faiss", _FAISS, held="mkl<2026"
    ),
    EnvironmentSpec("pixi-numpy-openblas", "pixi", "pip numpy libblas=*=*openblas", "numpy", _MATRIX),
    EnvironmentSpec("yml-numpy-mkl", "conda-project", f"numpy {_MKL}", "numpy", _MATRIX),
    EnvironmentSpec("yml-lightgbm", "conda-project", "lightgbm", "lightgbm", _LIGHTGBM),
    EnvironmentSpec(
        "pip-over-conda-mkl",
        "pip-over-conda",
        f"pip numpy {_MKL}",
        "numpy,lightgbm",
        _MATRIX + _LIGHTGBM,
        over_conda="lightgbm",
    ),
    EnvironmentSpec(
        "pip-over-conda-scikit-learn",
        "pip-over-conda",
        "pip numpy libblas=*=*openblas",
        "sklearn.cluster",
        _MATRIX + _KMEANS,
        over_conda="scikit-learn",
    ),
)
