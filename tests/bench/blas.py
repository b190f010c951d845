"""Small libraries with a real sgemm, in each of the ways that it is declared."""

MULTIPLY = """
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
/* Row-major, and only what bench asks for: C = A times the transpose of B. */
static int multiply(int a_turned, int b_turned, long m, long n, long k, float alpha, const float *a, long lda,
                    const float *b, long ldb, float beta, float *c, long ldc) {
    if (a_turned || !b_turned) abort();
    BEFORE;
    for (long i = 0; i < m; i++) for (long j = 0; j < n; j++) {
        float sum = 0;
        for (long p = 0; p < k; p++) sum += a[i * lda + p] * b[j * ldb + p];
        c[i * ldc + j] = alpha * sum + beta * c[i * ldc + j];
    }
    AFTER;
    return 0;
}
"""
BY_VALUE = "INT m, INT n, INT k, float alpha, float *a, INT lda, float *b, INT ldb, float beta, float *c, INT ldc"
PASSED_ON = "m, n, k, alpha, a, lda, b, ldb, beta, c, ldc"
DECLARATIONS = {
    "cblas": f"""void NAME(int order, int ta, int tb, {BY_VALUE}) {{
        if (order != 101) abort();
        multiply(ta == 112, tb == 112, {PASSED_ON}); }}""",
    "onednn": f"int NAME(char ta, char tb, {BY_VALUE}) {{ return multiply(ta == 'T', tb == 'T', {PASSED_ON}); }}",
    "fortran": """int NAME(char *ta, char *tb, INT *m, INT *n, INT *k, float *alpha, float *a, INT *lda, float *b,
                           INT *ldb, float *beta, float *c, INT *ldc) {
        return multiply(*tb == 'T', *ta == 'T', *n, *m, *k, *alpha, b, *ldb, a, *lda, *beta, c, *ldc); }""",
}
SMALL = ("--shape", "3,29,17")


def blas(sandbox, path, function="cblas_sgemm", convention="cblas", integer="int", before="", after="", **building):
    """`before` and `after` are C statements that run in each call."""
    source = MULTIPLY.replace("BEFORE", before).replace("AFTER", after)
    source += DECLARATIONS[convention].replace("NAME", function).replace("INT", integer)
    return sandbox.library(path, source=source + building.pop("source", ""), **building)


def timed(report):
    """Who has a time in the first race."""
    return sorted(timing["contestant"] for timing in report["races"][0]["timings"])
