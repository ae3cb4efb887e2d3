"""Speed and memory benchmarks against baseline tools. Each checks that glotflow and its baseline agree."""
