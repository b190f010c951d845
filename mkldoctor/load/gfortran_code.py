"""Whether compiled code takes a complex result as gfortran does. Needing libgfortran does not show that."""

from __future__ import annotations

from mkldoctor.elf.image import Image
from mkldoctor.elf.origins import origins
from mkldoctor.finding import Confidence
from mkldoctor.formats.fortran_source import is_fortran


def takes_results_as_gfortran(image: Image) -> Confidence | None:
    """`likely` leaves open only -ff2c, which debugging information alone records. None if it does not."""
    sources, by_gcc, flags = origins(image)
    with_f2c = ["-ff2c" in words for words in flags]
    if (sources and not any(map(is_fortran, sources))) or (with_f2c and all(with_f2c)):
        return None
    if not (sources and by_gcc and all(map(is_fortran, sources))) or any(with_f2c):
        return "possible"
    return "certain" if flags else "likely"
