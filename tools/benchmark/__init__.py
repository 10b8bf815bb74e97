"""Reproduces the figures of docs/benchmarks.md, from models that it generates."""
