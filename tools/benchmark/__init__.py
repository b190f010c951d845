"""Speed and memory, one module a benchmark: `python -m tools.benchmark.NAME`."""
