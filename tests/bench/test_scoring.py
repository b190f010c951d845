import random

import pytest

from mkldoctor.bench.facts import Sample
from mkldoctor.bench.scoring import scored, timing_of
from mkldoctor.report import Style
from mkldoctor.report.sections.bench import races_lines
from mkldoctor.sections import Contestant, Problem

PROBLEM = Problem((4, 512, 512))
STEADY = [0.98, 0.99, 0.99, 1.0, 1.01, 1.01, 1.02]


def ran(name, milliseconds, scatter=STEADY, waiting=0.0, cpus_taken=0.0, variables=None):
    samples = [Sample(milliseconds * factor / 1000, waiting) for factor in scatter]
    return timing_of(Contestant(name, "library", f"/{name}", variables or {}), "sgemm", name, samples, cpus_taken)


def winner(*timings):
    return scored(PROBLEM, timings).winner


def test_a_clear_lead_wins():
    assert winner(ran("slow", 2), ran("fast", 1), ran("slowest", 3)) == "fast sgemm"


def test_no_winner_inside_the_noise():
    assert winner(ran("one", 1), ran("other", 1.06)) is None
    assert winner(ran("one", 1), ran("other", 1.5, [0.4, 0.6, 1, 1, 1, 1.4, 1.6])) is None
    assert winner(ran("alone", 1)) is None


def test_equals_almost_never_have_a_winner():
    noise = random.Random(0)
    pairs = ([ran(name, 1, [noise.lognormvariate(0, 0.3) for _ in range(15)]) for name in "ab"] for _ in range(500))
    assert not any(winner(*pair) for pair in pairs)


def test_only_waiting_for_other_programs_excuses_a_loser():
    assert winner(ran("one", 1), ran("other", 9, waiting=0.9, cpus_taken=1)) is None
    assert winner(ran("one", 1), ran("other", 9, waiting=0.9)) == "one sgemm"
    assert winner(ran("one", 1), ran("other", 9, cpus_taken=1)) == "one sgemm"
    assert winner(ran("one", 1, waiting=0.9, cpus_taken=1), ran("other", 9)) == "one sgemm"


@pytest.mark.parametrize(("milliseconds", "is_noise"), [(0.5, False), (1.02, True), (2, False)])
def test_a_ratio_says_whether_it_is_noise(milliseconds, is_noise):
    race = scored(PROBLEM, [ran("one", 1), ran("other", 5), ran("one", milliseconds, variables={"A": "1"})])
    (compared,) = (other for other in race.timings if other.compared)
    assert (compared.ratio, compared.ratio_is_noise) == (pytest.approx(milliseconds), is_noise)


def test_the_table():
    race = scored(PROBLEM, [ran("MKL", 0.05), ran("MKL", 0.1, variables={"A": "1"}), ran("OpenBLAS", 0.2)])
    assert races_lines([race], Style(unicode=False)) == [
        "(4, 512, 512) as (m, k, n)",
        "  MKL sgemm               50.0 us  +-1%  #####",
        "  MKL sgemm (compared)     100 us  +-1%  ##########            2.00x the time",
        "  OpenBLAS sgemm           200 us  +-1%  ####################",
        "  fastest: MKL sgemm; the next takes 2.0x as long",
    ]
