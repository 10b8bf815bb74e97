// A rule that never ends gives a warning and a valid result, and the built-in rules still do their work.
// RUN: echo 'rule grow: tanh(x) => tanh(x + x - x)' > %t.rules
// RUN: gaia-opt %s --canonicalize=max-nodes=50 --rules %t.rules --verify-numerics 2>&1 | FileCheck %s --check-prefixes=NODES,CHECK
// NODES: warning: saturation stopped early, as the limit of 50 nodes was reached; rule 'grow' was applied
// NODES-NEXT: help: {{.*}} raise max-nodes
// RUN: gaia-opt %s --canonicalize=max-iterations=5 --rules %t.rules 2>&1 | FileCheck %s --check-prefixes=ITERATIONS,CHECK
// ITERATIONS: warning: saturation stopped early, as the limit of 5 iterations was reached

// RUN: echo 'rule branch for f in tanh, neg: f(x) => f(-(-x) + (-x + x))' > %t.rules
// RUN: gaia-opt %s --saturate='max-nodes=1500 max-iterations=1000 explain-rules' --rules %t.rules 2>&1 | FileCheck %s --check-prefix=PAUSE
// PAUSE: round 1: {{.*}} stopped as the e-graph had grown enough to try extraction
// PAUSE: round 2: {{.*}} stopped as the limit of 1500 nodes was reached

// Huge tensors, constants and lists.
// RUN: echo 'rule wide: tanh(x: [n]) => slice(tanh(concat(x, x, axis = 0)), axis = 0, start = 0, size = n)' > %t.rules
// RUN: gaia-opt %s --simplify --rules %t.rules 2>&1 | FileCheck %s --check-prefixes=HUGE,CHECK
// HUGE: .rules:1:6: warning: {{.*}}rule 'wide' was stopped: its right side cannot be built: {{.*}} exceeds the limit
// RUN: echo 'rule heavy: tanh(x) => tanh(x) + reduce(exp(broadcast(size(x), shape = [200000000])), kind = "min", axes = [0])' > %t.rules
// RUN: gaia-opt %s --simplify --rules %t.rules 2>&1 | FileCheck %s
// RUN: echo 'rule long: tanh(x) => x * sum([p.., p..]) where p = range(1000)' > %t.rules
// RUN: gaia-opt %s --simplify --rules %t.rules 2>&1 | FileCheck %s --check-prefixes=LIST,CHECK
// LIST: warning: {{.*}} a list may have at most 1024 items

// A rule that changes a type is an error.
// RUN: echo 'rule shrink: tanh(x) => reduce(x, kind = "max", axes = [0])' > %t.rules
// RUN: not gaia-opt %s --simplify --rules %t.rules 2>&1 | FileCheck %s --check-prefix=TYPE
// TYPE: .rules:1:6: error: node 'squash': rule 'shrink' was stopped: it changes a type from tensor<4xf32> to tensor<1xf32>

// CHECK-LABEL: func.func @main
// CHECK-NEXT: %[[Y:.*]] = "nn.tanh"(%arg0)
// CHECK-NEXT: return %[[Y]]
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = "nn.tanh"(%x) : (tensor<4xf32>) -> tensor<4xf32> loc("squash")
  %1 = "nn.neg"(%0) : (tensor<4xf32>) -> tensor<4xf32>
  %2 = "nn.neg"(%1) : (tensor<4xf32>) -> tensor<4xf32>
  return %2 : tensor<4xf32>
}
