# Linear algebra in R itself, in forked workers, and in a child whose output is captured.
set.seed(1)
x <- matrix(rnorm(20000), 200)
print(unlist(parallel::mclapply(1:2, function(k) round(sum(crossprod(x * k)), 4), mc.cores = 2)))
print(round(svd(x)$d[1:3], 6))
print(summary(lm(mpg ~ wt + hp, mtcars)))
print(system2("Rscript", c("-e", shQuote("cat(det(crossprod(diag(2, 40)[, 1:3])))")), stdout = TRUE))
