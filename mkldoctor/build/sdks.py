"""Find headers with the libraries that belong to them, in any installer's layout."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Sequence

from mkldoctor.atlas import layouts, mkl
from mkldoctor.atlas.products import product_of, stem
from mkldoctor.build.model import Sdk
from mkldoctor.discovery.describe import Describer
from mkldoctor.discovery.library_finder import LibraryFinder
from mkldoctor.target import Target
from mkldoctor.text import version_key

MAIN_LIBRARIES = {
    "mkl": (mkl.RT,),
    "onednn": ("libdnnl", "libmkldnn"),
    "blas": ("libopenblas", "libcblas", "liblapacke", "libblas", "liblapack", mkl.RT),
    "openmp": ("libiomp5",),
}
HEADERS = {
    "mkl": ("mkl.h", "mkl_cblas.h"),
    "onednn": ("dnnl.h", "mkldnn.h"),
    "blas": ("cblas.h", "lapacke.h"),
    "openmp": ("omp.h",),
}
_VERSIONS = {
    "mkl": (("mkl_version.h",), r"define\s+__INTEL_MKL_(?:_|UPDATE__)\s+(\d+)"),
    "onednn": (
        ("oneapi/dnnl/dnnl_version.h", "dnnl_version.h", "mkldnn_version.h"),
        r"define\s+(?:DNNL|MKLDNN)_VERSION_(?:MAJOR|MINOR|PATCH)\s+(\d+)",
    ),
}


def family_of_header(header: str) -> str | None:
    name = posixpath.basename(header)
    starts = {
        "onednn": ("dnnl", "mkldnn"),
        "mkl": ("mkl.", "mkl_"),
        "blas": ("cblas.", "lapacke."),
        "openmp": ("omp.",),
    }
    return next((family for family, start in starts.items() if name.startswith(start)), None)


class SdkFinder:
    def __init__(self, target: Target) -> None:
        self._target, self._fs = target, target.fs
        self.describer = Describer(target)
        self.finder = LibraryFinder(target)
        self._searches: dict[tuple[object, ...], list[Sdk]] = {}

    def of_library(self, path: str) -> Sdk:
        name = stem(path)
        return self._sdk(mkl.RT if mkl.is_part(name) else name, posixpath.dirname(path))

    def of_headers(self, family: str, folder: str) -> Sdk:
        return Sdk(MAIN_LIBRARIES[family][0], self._header_version(family, folder), folder)

    def under(self, root: str) -> Sdk:
        """The MKL in a folder such as MKLROOT."""
        folders = layouts.library_folders(root)
        if lib := next((folder for folder in folders if self.finder.link_files(folder, "libmkl")), None):
            return self._sdk(mkl.RT, lib)
        include = self._headers_under(root, "mkl")
        return self.of_headers("mkl", include) if include else Sdk(mkl.RT)

    def everywhere(self, mains: Iterable[str], near: Iterable[str] = (), *, far: bool = True) -> list[Sdk]:
        """Those around the folders `near` first, then (if `far`) the environment's, then the machine's."""
        mains, near = tuple(mains), tuple(dict.fromkeys(near))
        if (key := (mains, near, far)) not in self._searches:  # each link of a build asks
            self._searches[key] = self._search(mains, near, far)
        return list(self._searches[key])

    def mkl_installs(self) -> list[tuple[Sdk, str]]:
        """Each MKL that has libraries, with how it was found. MKLROOT names one, which rules out the others."""
        variables, environment = self._target.variables, self._target.environment
        root = variables.get("MKLROOT")
        if root and (named := self.under(self._target.absolute(root))).lib:
            return [(named, "MKLROOT")]
        entries = filter(None, variables.get("LD_LIBRARY_PATH", "").split(":"))
        on_path = [self._sdk(mkl.RT, at) for at in map(self._target.absolute, entries) if self._holds(at, mkl.CORE)]
        found = [sdk for sdk in self.everywhere([mkl.RT]) if sdk.lib]
        prefix = environment.prefix if environment and not layouts.is_system_folder(f"{environment.prefix}/lib") else ""
        reasons = {sdk: "the Python environment" for sdk in found if sdk.root == prefix}
        for sdk in (*on_path, *found):
            reasons.setdefault(sdk, "LD_LIBRARY_PATH" if sdk in on_path else "found by searching")
        remark = "; MKLROOT holds no MKL" if root else ""
        return [(sdk, why + remark) for sdk, why in reasons.items()]

    def fftw_headers(self, sdk: Sdk) -> str | None:
        folder = f"{sdk.include}/{mkl.FFTW_FOLDER}"
        return folder if sdk.include and self._fs.is_file(f"{folder}/fftw3.h") else None

    def fortran95_modules(self, sdk: Sdk, ilp64: bool) -> str | None:
        folders = (f"{sdk.include}/{name}/{'ilp64' if ilp64 else 'lp64'}" for name in mkl.MODULE_FOLDERS if sdk.include)
        return next((folder for folder in folders if self._fs.is_file(f"{folder}/lapack95.mod")), None)

    def runtime_for(self, sdk: Sdk, layer: str) -> str | None:
        """The path of what a threading layer runs on: beside MKL, among Intel's other products, or installed."""
        is_old = not mkl.is_from(version_key(sdk.version or ""), mkl.ONE_TBB_FROM)
        if not (runtime := mkl.runtime_of(layer + (".so" if is_old else ".so.1"))):
            return None
        beside = self.finder.runtime_folders([sdk.root])
        folders = [sdk.lib or "", *beside, *self._target.variables.get("LD_LIBRARY_PATH", "").split(":")]
        for path in self.finder.installed(runtime.stem, filter(posixpath.isabs, folders)):
            binary = self._target.binaries.get(path) if posixpath.basename(path) == runtime.soname else None
            if binary and binary.architecture.bits == 64:
                return path
        return None

    def _search(self, mains: Sequence[str], near: Sequence[str], far: bool) -> list[Sdk]:
        roots = [layouts.prefix_of(folder) for folder in near]
        if far and self._target.environment:
            roots.append(self._target.environment.prefix)
        found: dict[tuple[str, str], Sdk] = {}
        for main in mains:
            folders = [*near, *(folder for root in roots for folder in layouts.library_folders(root))]
            folders += self.finder.runtime_folders(near)
            for sample in (main, mkl.CORE) if main == mkl.RT else (main,):
                folders += map(posixpath.dirname, self.finder.anywhere(sample)) if far else ()
                for folder in (at for at in dict.fromkeys(folders) if self._holds(at, sample)):
                    if (key := (main, self.describer.real(folder))) not in found:
                        found[key] = self._sdk(main, folder)
            family = _family(main)
            for include in filter(None, (self._headers_under(root, family) for root in roots)):
                if family in _VERSIONS and not any(sdk.include == include for sdk in found.values()):
                    found[main, include] = self.of_headers(family, include)
        return list(found.values())

    def _holds(self, folder: str, library_stem: str) -> bool:
        return mkl.FOLDER_OF_32_BIT not in folder and any(
            stem(path) == library_stem for path in self.finder.link_files(folder, library_stem)
        )

    def _sdk(self, main: str, lib: str) -> Sdk:
        family = _family(main)
        files = self.finder.link_files(lib, "libmkl" if family == "mkl" else main)
        parent = posixpath.dirname(lib)
        roots = [parent] if posixpath.basename(lib).startswith("lib") else [posixpath.dirname(parent), parent]
        include = next(filter(None, (self._headers_under(root, family) for root in roots)), None)
        shared = sorted((name for name in files if ".so" in name), key=lambda name: (stem(name) != main, len(name)))
        version = self.describer.version(f"{lib}/{shared[0]}") if shared else None
        return Sdk(main, version or (include and self._header_version(family, include)), include, lib, tuple(files))

    def _headers_under(self, root: str, family: str) -> str | None:
        folders = (f"{root}/{name}" for name in layouts.INCLUDE_FOLDERS)
        return next(
            (at for at in folders if any(self._fs.is_file(f"{at}/{header}") for header in HEADERS[family])), None
        )

    def _header_version(self, family: str, folder: str) -> str | None:
        names, pattern = _VERSIONS.get(family, ((), ""))
        numbers = (re.findall(pattern, self._fs.text(f"{folder}/{name}")) for name in names)
        return ".".join(next(filter(None, numbers), ())) or None


def _family(main: str) -> str:
    product = product_of(main)
    return product.family if product and product.is_math else "openmp"
