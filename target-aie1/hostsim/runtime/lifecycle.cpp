// graph::init, run and end.
#include <stdlib.h>
#include <string.h>

#include "steps.hpp"

namespace hostsim {

enum class Phase { built, initialised, ran, ended };

static Phase phase = Phase::built;

static void advance(Phase from, Phase to) {
  if (phase != from) fail("main must call init(), run(n) and end() once each, in that order");
  phase = to;
}

[[gnu::destructor]] static void require_end() {
  if (!graph.outside) advance(Phase::ended, Phase::ended);
}

static bool firmware_step_is(const char* step) { return getenv("HOSTSIM_FIRMWARE") && !strcmp(getenv("HOSTSIM_FIRMWARE"), step); }

void init_graph() {
  advance(Phase::built, Phase::initialised);
  check_graph();
  map_memory();
  read_ports_file();
}

void run_graph(int iterations) {
  advance(Phase::initialised, Phase::ran);
  if (iterations < 0) fail("run() needs a number of iterations, or it never ends");
  if (firmware_step_is("decode")) return;
  const char* lockstep = getenv("HOSTSIM_LOCKSTEP");
  graph.lockstep = lockstep && *lockstep && strcmp(lockstep, "0");
  if (graph.lockstep && strcmp(lockstep, "1")) fail("LOCKSTEP is 0 or 1, not '%.40s'", lockstep);
  const char* input = getenv("HOSTSIM_INPUT");
  if (input && *input) {
    read_rows(input);
  } else {
    graph.iterations = iterations;
    graph.rows = graph.iterations * graph.wire.events_per_iteration;
    // Otherwise the count is absent, or run() has been edited since it was written.
    if (graph.wire.test_events <= graph.rows && graph.rows - graph.wire.test_events < graph.wire.events_per_iteration) graph.rows = graph.wire.test_events;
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
  if (firmware_step_is("decode")) return decode_results();
  check_drained();
  write_results();
  if (firmware_step_is("record")) record_words();
}

} // namespace hostsim
