# mypy: ignore-errors
"""The parts that --host-fallback writes must together give what ONNX Runtime gives for the whole model."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

import gaia_ml

SCALE = int(os.environ.get("GAIA_TEST_SCALE", "1"))
FLAGS = {"host_fallback": True, "search_effort": 0.01, "max_tiles": 3, "force": True}
# An elementwise function that the array cannot run, as it cannot cast to int16.
BEND = """<domain: "local", opset_import: ["": 17]>
    Bend (p) => (r) { short = Cast<to = 5>(p)  whole = Cast<to = 1>(short)  r = Add(p, whole) }"""
onnxruntime.set_default_logger_severity(3)


def model(text, **weights):
    """From ONNX's text form. A weight that is given as a shape is random. Each node is named after its output."""
    header = '<ir_version: 8, opset_import: ["": 17, "ai.onnx.ml": 2, "local": 1, "com.microsoft": 1]>'
    parsed, random = onnx.parser.parse_model(header + text + BEND), np.random.default_rng(0)
    for name, value in weights.items():
        value = random.normal(0, 0.4, value).astype(np.float32) if isinstance(value, tuple) else value
        parsed.graph.initializer.append(numpy_helper.from_array(value, name))
    for node in parsed.graph.node:
        node.name = node.output[0]
    return parsed


def floats(*shape):
    return np.random.default_rng(shape).normal(size=shape).astype(np.float32)


def evaluate(source, tensors):
    session = onnxruntime.InferenceSession(source if isinstance(source, Path) else source.SerializeToString())
    results = session.run(None, {port.name: tensors[port.name] for port in session.get_inputs()})
    return dict(zip((port.name for port in session.get_outputs()), results))


class HostFallback(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)

    def compile(self, whole, placement=None, **flags):
        if placement:
            flags["layer_config"] = self.folder / "config.json"
            flags["layer_config"].write_text(json.dumps({"placement": placement}))
        self.project = gaia_ml.compile(whole, self.folder / "a project", **{**FLAGS, **flags})
        nodes = self.project.manifest["placement"]["nodes"]
        self.reasons = {node["name"]: node["reason"] for node in nodes}
        self.places = {node["name"]: node["place"] for node in nodes}

    def assert_places(self, **expected):
        for place in ("before", "array", "after"):
            found = {name for name, where in self.places.items() if where == place}
            self.assertEqual(found, set(expected.get(place, "").split()), self.reasons)

    def assert_close(self, found, expected):
        for name, values in expected.items():
            self.assertEqual((found[name].dtype, found[name].shape), (values.dtype, values.shape), name)
            if values.dtype.kind == "f":
                np.testing.assert_allclose(found[name], values, rtol=1e-4, atol=1e-5, err_msg=name)
            else:
                np.testing.assert_array_equal(found[name], values, err_msg=name)

    def assert_parts_agree(self, whole, **tensors):
        """With ONNX Runtime for the array too, which saves building the C++."""
        expected = evaluate(whole, tensors)
        for part in filter(None, map(self.project.manifest["placement"].get, ("before", "array", "after"))):
            onnx.checker.check_model(self.project.path / part["file"])
            tensors.update(evaluate(self.project.path / part["file"], tensors))
        self.assert_close(tensors, expected)

    def test_an_unsupported_operator_at_each_end(self):
        whole = model(
            """ends (float[N, 6] x) => (float[N] y) {
                bent = local.Bend(x)  hidden = Gemm(bent, w, b)  active = Relu(hidden)  flat = MatMul(active, v)
                square = Reshape(flat, shape)  y = Det(square)
            }""",
            w=(6, 8),
            b=(8,),
            v=(8, 4),
            shape=np.array([-1, 2, 2]),
        )
        with self.assertRaisesRegex(gaia_ml.CompilerFailure, "--host-fallback"):
            gaia_ml.compile(whole, self.folder / "refused")
        x = floats(9, 6)
        self.compile(whole, data=x, verify=True)
        self.assert_places(before="bent", array="hidden active flat square", after="y")
        self.assertIn("supported on constants only", self.reasons["bent"])
        sent = np.loadtxt(self.project.path / "testVectors/input.txt").reshape(9, -1)[:, :6]
        np.testing.assert_allclose(sent, x + np.trunc(x), rtol=1e-5)
        expected = evaluate(whole, {"x": x})
        self.assert_close(self.project.run({"x": x}), expected)

        np.savetxt(self.folder / "rows.csv", x, delimiter=",")
        printed = subprocess.check_output([sys.executable, self.project.path / "host/run.py", self.folder / "rows.csv"])
        self.assert_close({"y": np.array(printed.split(), np.float32)}, expected)

    def test_lookups_skip_connections_and_several_inputs_and_outputs(self):
        whole = model(
            """wide (int64[N, 3] ids, float[N, 4] x, float[N, 5] late)
                => (int64[N, 2] rank, float[N, 5] score, int64[N, 1] sum, float[N, 5] skip, bool[N, 5] sign) {
                rows = Gather(table, ids)  flat = Flatten(rows)  joined = Concat<axis = 1>(flat, x)
                score = MatMul(joined, w)  best = ArgMax<axis = 1>(score)
                raw = MatMul(x, v)  skip = local.Bend(raw_x)  mixed = Sum(score, skip, late)  bent = local.Bend(small)
                top, rank = TopK(mixed, two)  sum = Mod(best, two)  sign = Less(bent, score)
                raw_x = Mul(late, half)  small = Tanh(raw)
            }""",
            table=(5000, 4),
            w=(16, 5),
            v=(4, 5),
            two=np.array([2]),
            half=np.array(0.5, np.float32),
        )
        inputs = {"ids": np.random.default_rng(1).integers(5000, size=(7, 3)), "x": floats(7, 4), "late": floats(7, 5)}
        self.compile(whole)
        self.assertEqual(
            [self.places[name] for name in ("rows", "score", "raw", "top")], ["before", "array", "array", "after"]
        )
        self.assert_close(self.project.run(inputs), evaluate(whole, inputs))

    def test_the_array_takes_the_larger_side_of_each_branch(self):
        whole = model(
            """branches (float[1, 8] x) => (float[1, 16] y, float[1, 2] z) {
                small = MatMul(x, a)  middle = local.Bend(small)  y = MatMul(middle, b)
                large = MatMul(x, c)  other = local.Bend(large)  z = MatMul(other, d)
            }""",
            a=(8, 2),
            b=(2, 16),
            c=(8, 32),
            d=(32, 2),
        )
        self.compile(whole)
        self.assert_places(before="small middle", array="y large", after="other z")
        self.assertIn("'middle' runs on the host", self.reasons["small"])
        self.assert_parts_agree(whole, x=floats(1, 8))
        self.compile(whole, {"small": "array", "large": "host"})
        self.assert_places(before="large other", array="small z", after="middle y")
        self.assert_parts_agree(whole, x=floats(1, 8))
        for placement, reason in [
            ({"small": "array", "y": "array"}, "lies between"),
            ({"middle": "array"}, "supported on constants only"),
            (dict.fromkeys(["small", "y", "large", "z"], "host"), "no node is left"),
        ]:
            with self.assertRaisesRegex(gaia_ml.CompilerFailure, reason):
                self.compile(whole, placement)

    def test_what_only_adds_traffic_stays_on_the_host(self):
        whole = model(
            """rim (float[1, 8, 8] x) => (float[1, 32] y) {
                positive = Relu(x)  mean = ReduceMean<axes = [2], keepdims = 0>(positive)  scaled = Sigmoid(mean)
                layer = MatMul(scaled, w)  y = Tile(layer, repeats)
            }""",
            w=(8, 4),
            repeats=np.array([1, 8]),
        )
        self.compile(whole)
        self.assert_places(before="positive mean", array="scaled layer", after="y")
        self.assertIn("unprofitable", self.reasons["y"])
        self.assert_parts_agree(whole, x=floats(1, 8, 8))
        self.compile(whole, {"positive": "array"})
        self.assert_places(array="positive mean scaled layer", after="y")

    def test_control_flow_functions_shapes_and_external_data(self):
        whole = model(
            """mixed (float[N, 4] x, bool flag) => (float[N, 4] y, float[2] fixed) {
                bent = local.Bend(x)  layer = MatMul(bent, w)  size = Shape(bent)  dead = Acos(x)
                chosen = If(flag) <
                    then_branch = yes () => (float[N, 4] a) { a = Add(layer, offset) },
                    else_branch = no () => (float[N, 4] b) { b = Sub(layer, x) }
                >
                y = Reshape(chosen, size)  fixed = Constant<value = float[2] {1, 2}>()
            }""",
            w=(4, 4),
            offset=(4,),
        )
        path = self.folder / "model.onnx"
        onnx.save(
            onnx.ModelProto.FromString(whole.SerializeToString()), path, save_as_external_data=True, size_threshold=0
        )
        self.compile(path, input_shape="x=3,4")
        self.assert_places(before="bent", array="layer", after="chosen y")
        self.assertEqual((self.places["dead"], self.places["size"]), ("unused", "constant"))
        for flag in (True, False):
            self.assert_parts_agree(whole, x=floats(3, 4), flag=np.array(flag))

    def test_the_shape_of_a_custom_operator_is_declared_or_given(self):
        whole = model(
            """custom (float[1, 4] x) => (float[1, 16] y) {
                first = MatMul(x, v)  m = Reshape(first, square)  g = com.microsoft.Inverse(m)
                flat = Flatten<axis = 0>(g)  y = MatMul(flat, w)
            }""",
            v=(4, 4),
            w=(4, 16),
            square=np.array([2, 2]),
        )
        with self.assertWarnsRegex(UserWarning, "the shape of 'g' is not known"):
            self.compile(whole)
        self.assert_places(array="first m", after="g flat y")
        self.compile(whole, input_shape="g=2,2")
        self.assert_places(before="first m g", array="flat y")
        whole.graph.value_info.append(helper.make_tensor_value_info("g", TensorProto.FLOAT, [2, 2]))
        self.compile(whole)
        self.assert_places(before="first m g", array="flat y")
        self.assert_parts_agree(whole, x=floats(1, 4))

    def test_strings_stay_on_the_host(self):
        whole = model(
            """text (string[1] word) => (string[1] name) {
                hot = ai.onnx.ml.OneHotEncoder<cats_strings = ["a", "b", "c"]>(word)  score = MatMul(hot, w)
                best = ArgMax<axis = 1, keepdims = 0>(score)
                name = ai.onnx.ml.LabelEncoder<keys_int64s = [0, 1], values_strings = ["no", "yes"]>(best)
            }""",
            w=(3, 2),
        )
        self.compile(whole)
        self.assert_places(before="hot", array="score best", after="name")
        self.assert_parts_agree(whole, word=np.array(["b"], object))

    def test_text_cannot_come_from_the_array(self):
        whole = model(
            """labels (float[1, 2] x) => (int64[1] y) {
                label, scores = ai.onnx.ml.LinearClassifier<
                    coefficients = [1.0, 2.0, 3.0, 4.0], intercepts = [0.0, 1.0], classlabels_strings = ["a", "b"]
                >(x)
                y = ai.onnx.ml.LabelEncoder<keys_strings = ["a", "b"], values_int64s = [7, 9]>(label)
            }"""
        )
        with self.assertRaisesRegex(gaia_ml.CompilerFailure, "the host reads its output 'label'"):
            self.compile(whole)

    def test_random_graphs(self):
        kinds = {"MatMul": 1, "local.Bend": 1, "Hardmax": 1, "Tanh": 1, "Neg": 1, "Add": 2, "Mul": 2}
        for seed in range(20 * SCALE):
            random, names, lines = np.random.default_rng(seed), ["a", "b"], []
            for index in range(random.integers(3, 12)):
                kind = random.choice(list(kinds))
                operands = [*random.choice(names[-4:], kinds[kind]), *["w"] * int(kind == "MatMul")]
                lines.append(f"t{index} = {kind}({', '.join(operands)})")
                names.append(f"t{index}")
            lines += [f"y = MatMul({random.choice(names[2:])}, w)", f"z = local.Bend({names[-1]})"]
            ports = "(float[1, 4] a, float[1, 4] b) => (float[1, 4] y, float[1, 4] z)"
            whole = model(f"random {ports} {{ {' '.join(lines)} }}", w=(4, 4))
            with self.subTest(seed=seed):
                self.compile(whole)
                self.assert_parts_agree(whole, a=floats(1, 4), b=floats(4, 1).T)
