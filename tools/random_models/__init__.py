"""Compiles seeded random models with random flags, and checks the results against ONNX Runtime."""
