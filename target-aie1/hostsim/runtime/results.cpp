// Writes hostsim_output/. Each file appears whole or not at all, output.csv last.
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "steps.hpp"

namespace hostsim {

constexpr char counters_path[] = "hostsim_output/counters.json", rows_path[] = "hostsim_output/output.csv";

static void write_whole(const char* path, void (*print)(FILE*)) {
  const char* partial = format("%s.partial", path);
  if (FILE* file = fopen(partial, "w")) {
    print(file);
    if (!ferror(file) && !fclose(file) && !rename(partial, path)) return;
  }
  const char* cause = strerror(errno);
  remove(partial);
  remove(counters_path);
  fail("cannot write %s: %s", path, cause);
}

static void print_rows(FILE* out) {
  for (Node* node : graph.plios) node->plio.samples.rewind();
  List<float> values;
  for (size_t width = graph.wire.row_width(false); values.size < width;) values.push(0);
  for (size_t row = 0; row < graph.rows; ++row) {
    for (Node* node : graph.plios) {
      const Slice& slice = node->plio.slice;
      if (node->role != Role::output_plio || !slice.carries(row)) continue;
      for (size_t i = 0; i < slice.count; ++i) values[slice.offset + i] = graph.wire.decoded(slice, i, node->plio.samples.pop());
    }
    print_row(out, values.items, values.size);
  }
}

static void print_json_string(FILE* out, const char* text) {
  fputc('"', out);
  for (; *text; ++text) {
    const unsigned char letter = *text;
    fprintf(out, letter < ' ' || letter == '"' || letter == '\\' ? "\\u%04x" : "%c", letter);
  }
  fputc('"', out);
}

static void print_counters(FILE* out) {
  fprintf(out, "{\"events\": %zu, \"kernels\": [", graph.iterations * graph.wire.events_per_iteration);
  for (const Node* kernel : graph.kernels) {
    fputs(kernel == graph.kernels[0] ? "\n  {\"name\": " : ",\n  {\"name\": ", out);
    print_json_string(out, kernel->name);
    const Counters& counted = kernel->counters;
    fprintf(out, ", \"vector_ops\": %zu, \"loads\": %zu, \"stores\": %zu, \"stream_words_in\": %zu, \"stream_words_out\": %zu}",
            counted.vector_ops, counted.loads, counted.stores, counted.stream_words_in, counted.stream_words_out);
  }
  fputs("\n]", out);
  if (graph.wire.has_ranges) fprintf(out, ", \"saturated_inputs\": %zu", graph.wire.saturated);
  fputs("}\n", out);
}

void write_rows(const char* path) { write_whole(path, print_rows); }

void write_results() {
  write_whole(counters_path, print_counters);
  write_rows(rows_path);
  if (graph.wire.saturated) fprintf(stderr, "hostsim: note: input values that saturate: %zu\n", graph.wire.saturated);
  printf("hostsim: wrote %s (events: %zu, kernels: %zu)\n", rows_path, graph.rows, graph.kernels.size);
}

} // namespace hostsim
