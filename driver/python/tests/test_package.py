# mypy: ignore-errors
"""The Python package, against outputs that were recorded from ONNX Runtime."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np

import gaia_ml

DATA = Path(__file__).resolve().parents[3] / "testdata"
QUICK = {"search_effort": 0.02}


def recorded(model):
    return [
        np.loadtxt(DATA / f"{model}_{side}.csv", np.float32, delimiter=",", ndmin=2) for side in ("input", "output")
    ]


class Package(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def test_a_graph_is_loaded_and_counted(self):
        graph = gaia_ml.OnnxModelLoader(DATA / "two_heads.onnx").load()
        analysis = gaia_ml.GraphAnalyzer(graph).analyze()
        self.assertEqual(analysis.operation_count, 7)
        self.assertEqual(analysis.operation_counts, {"Add": 1, "Gemm": 4, "Sigmoid": 1, "Tanh": 1})
        self.assertEqual((analysis.parameter_count, analysis.merge_operations), (95, ("add2",)))
        self.assertEqual((graph.inputs, graph.operations[0].op_type), (("a", "b"), "Gemm"))

    def test_a_model_that_does_not_compile_still_loads(self):
        for name in ("unsupported", "dynamic"):
            self.assertTrue(gaia_ml.OnnxModelLoader(DATA / f"cases/{name}.onnx").load().operations)

    def test_errors_carry_their_code(self):
        for model, flags, code, reason in [
            ("missing.onnx", {}, "GAIA-COMPILE-EXCEPTION", "cannot read"),
            ("cases/custom_op.onnx", {}, "GAIA-UNSUPPORTED-OP", "Square"),
            ("tiny_mlp.onnx", {"no_such_flag": 1}, "GAIA-COMPILE-ERROR", "--no-such-flag"),
            ("tiny_mlp.onnx", {"data": np.zeros((4, 7)), **QUICK}, "GAIA-COMPILE-EXCEPTION", r"shape \(4, 7\)"),
        ]:
            with self.assertRaisesRegex(gaia_ml.CompilerFailure, reason) as caught:
                gaia_ml.compile(DATA / model, self.folder / "out", **flags)
            self.assertEqual(caught.exception.code, code)

    def test_several_inputs_and_outputs(self):
        rows, expected = recorded("two_heads")
        model = DATA / "two_heads.onnx"
        np.testing.assert_allclose(gaia_ml.interpret(model, rows), expected, rtol=1e-4, atol=1e-5)
        first = gaia_ml.compile(model, self.folder / "out", **QUICK).inputs[0]
        a, b = np.hsplit(rows, [first.size])
        project = gaia_ml.compile(model, self.folder / "out", data=(a, b), force=True, verify=True, **QUICK)
        self.assertEqual(project.manifest["input_data"]["event_count"], len(rows))
        np.testing.assert_allclose(np.hstack(project.predict(a, b)), expected, rtol=1e-4, atol=1e-5)
        np.testing.assert_allclose(np.hstack(project.predict(a[1], b[1])), expected[1:2], rtol=1e-4, atol=1e-5)
        for inputs, reason in [((a,), "1 came"), ((a, b[:2]), "same number"), ((rows, b), "takes events of shape")]:
            with self.assertRaisesRegex(ValueError, reason):
                project.predict(*inputs)
        for inputs, reason in [((a,), "1 came"), ((b, a), "takes events of shape")]:
            with self.assertRaisesRegex(ValueError, reason):
                gaia_ml.interpret(model, inputs)

    def test_images(self):
        rows, expected = recorded("cnn_nchw")
        shape = gaia_ml.compile(DATA / "cnn_nchw.onnx", self.folder / "out", **QUICK).inputs[0].shape
        images = rows.reshape(-1, *shape[1:])
        found = gaia_ml.predict(DATA / "cnn_nchw.onnx", images, **QUICK)
        np.testing.assert_allclose(found.reshape(len(rows), -1), expected, rtol=1e-4, atol=1e-5)
        with self.assertRaisesRegex(ValueError, "takes events of shape"):
            gaia_ml.Project(self.folder / "out").predict(images.transpose(0, 2, 3, 1))
        with self.assertRaisesRegex(gaia_ml.CompilerFailure, "but an event has the shape"):
            gaia_ml.interpret(DATA / "cnn_nchw.onnx", images.transpose(0, 2, 3, 1))
        with self.assertRaisesRegex(ValueError, "takes events of shape"):
            gaia_ml.interpret(DATA / "cnn_nchw.onnx", (images.transpose(0, 2, 3, 1),))
        np.testing.assert_allclose(gaia_ml.interpret(DATA / "cnn_nchw.onnx", (images,)), expected, rtol=1e-4, atol=1e-5)

    def test_the_package_runs_as_the_program(self):
        self.assertRegex(subprocess.check_output([sys.executable, "-m", "gaia_ml", "version"], text=True), r"^\d+\.\d+")
