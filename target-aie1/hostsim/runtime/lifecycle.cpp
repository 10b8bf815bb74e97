// graph::init, run and end.
#include <stdlib.h>

#include "steps.hpp"

namespace hostsim {

enum class Phase { built, initialised, ran, ended };

static Phase phase = Phase::built;
static size_t rows_to_write;

static void advance(Phase from, Phase to) {
  if (phase != from) fail("main must call init(), run(n) and end() once each, in that order");
  phase = to;
}

[[gnu::destructor]] static void require_end() { advance(Phase::ended, Phase::ended); }

void init_graph() {
  advance(Phase::built, Phase::initialised);
  check_graph();
  map_memory();
  read_ports_file();
}

void run_graph(int iterations) {
  advance(Phase::initialised, Phase::ran);
  if (iterations < 0) fail("run() needs a number of iterations, or it never ends");
  const char* rows_path = getenv("HOSTSIM_INPUT");
  if (rows_path && *rows_path) {
    rows_to_write = read_rows(rows_path);
    graph.iterations = (rows_to_write + graph.events_per_iteration - 1) / graph.events_per_iteration;
  } else {
    graph.iterations = iterations;
    rows_to_write = graph.iterations * graph.events_per_iteration;
    // Otherwise the count is absent, or run() has been edited since it was written.
    if (graph.test_events <= rows_to_write && rows_to_write - graph.test_events < graph.events_per_iteration) rows_to_write = graph.test_events;
    for (Node* plio : graph.plios) {
      if (plio->role == Role::input_plio) read_plio_file(plio);
    }
  }
  guard_memory();
  open_channels();
  run_nodes();
}

void end_graph() {
  advance(Phase::ran, Phase::ended);
  check_drained();
  write_results(rows_to_write);
}

} // namespace hostsim
