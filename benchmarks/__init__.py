"""Every figure in the docs. `python -m benchmarks` measures those of docs/benchmarks.md."""
