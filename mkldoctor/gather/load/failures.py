"""Turn each cause into the fact that describes it."""

from __future__ import annotations

from mkldoctor.facts.load import ExecutableStackRefused, LoadFailure
from mkldoctor.gather.load import absent, lacking
from mkldoctor.gather.load.enquiry import Enquiry
from mkldoctor.gather.load.mkl import NoKernel
from mkldoctor.loader import MissingVersions, NotFound, Unloadable, Unresolved


def fact_of(enquiry: Enquiry) -> LoadFailure:
    failure = enquiry.first.failure
    if isinstance(failure, Unloadable):
        return absent.damaged_library(enquiry, failure)
    if isinstance(failure, NotFound):
        return lacking.stray_copy(enquiry, [failure.name]) or absent.missing_library(enquiry, failure)
    if isinstance(failure, NoKernel):
        return lacking.stray_copy(enquiry, failure.names) or absent.missing_kernels(enquiry, failure)
    if isinstance(failure, MissingVersions):
        return lacking.stray_copy(enquiry, failure.versions) or lacking.missing_versions(enquiry, failure)
    if isinstance(failure, Unresolved):
        return lacking.stray_copy(enquiry, failure.symbols) or lacking.missing_symbols(enquiry, failure)
    return ExecutableStackRefused(**enquiry.common, libc=str(enquiry.process.search.libc))
