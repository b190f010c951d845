"""Workers that multiply matrices, in every kind of pool that joblib or multiprocessing has."""

import multiprocessing
import sys

import joblib
import numpy


def work(seed: int) -> float:
    matrix = numpy.random.default_rng(seed).random((200, 200))
    return round(float(numpy.linalg.norm(matrix @ matrix)), 6)


if __name__ == "__main__":
    if sys.argv[1] == "joblib":
        for backend in ("loky", "multiprocessing", "threading"):
            print(backend, joblib.Parallel(2, backend=backend)(joblib.delayed(work)(seed) for seed in range(8)))
    else:
        for method in multiprocessing.get_all_start_methods():
            with multiprocessing.get_context(method).Pool(2) as pool:
                print(method, pool.map(work, range(8)))
