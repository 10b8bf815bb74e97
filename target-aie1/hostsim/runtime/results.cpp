// Writes hostsim_output/. Each file appears whole or not at all, output.csv last.
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "ports_file.hpp"
#include "steps.hpp"
#include "word.hpp"

namespace hostsim {

static void write_whole(const char* path, const char* text, size_t bytes) {
  const char* partial = format("%s.partial", path);
  FILE* file = fopen(partial, "w");
  if (file && fwrite(text, 1, bytes, file) == bytes && !fclose(file) && !rename(partial, path)) return;
  const char* cause = strerror(errno);
  remove(partial);
  fail("cannot write %s: %s", path, cause);
}

static void print_rows(FILE* out, size_t rows) {
  List<const Node*> sources;
  for (size_t width = row_width(Role::output_plio); sources.size < width;) sources.push(output_for_column(sources.size));
  for (size_t row = 0; row < rows; ++row) {
    for (size_t column = 0; column < sources.size; ++column) {
      const Plio& plio = sources[column]->plio;
      const size_t sample = column - plio.slice.offset;
      const uint32_t bits = plio.words[row * plio.slice.wire + sample];
      if (is_poison(bits)) fail("an undefined lane reached sample %zu of event %zu on %s", sample, row, sources[column]->label);
      const float value = to_float(bits);
      if (column) fputc(',', out);
      if (value != value) fputs("nan", out);
      else fprintf(out, "%.9g", value);
    }
    fputc('\n', out);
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
  fprintf(out, "{\"events\": %zu, \"kernels\": [", graph.iterations * graph.events_per_iteration);
  for (const Node* kernel : graph.kernels) {
    fputs(kernel == graph.kernels[0] ? "\n  {\"name\": " : ",\n  {\"name\": ", out);
    print_json_string(out, kernel->name);
    const Counters& counted = kernel->counters;
    fprintf(out, ", \"vector_ops\": %zu, \"loads\": %zu, \"stores\": %zu, \"stream_words_in\": %zu, \"stream_words_out\": %zu}",
            counted.vector_ops, counted.loads, counted.stores, counted.stream_words_in, counted.stream_words_out);
  }
  fputs("\n]}\n", out);
}

void write_results(size_t rows) {
  char *csv, *json;
  size_t csv_bytes, json_bytes;
  FILE *csv_stream = open_memstream(&csv, &csv_bytes), *json_stream = open_memstream(&json, &json_bytes);
  if (!csv_stream || !json_stream) fail("out of memory");
  print_rows(csv_stream, rows);
  print_counters(json_stream);
  if (fclose(csv_stream) || fclose(json_stream)) fail("out of memory");
  write_whole("hostsim_output/counters.json", json, json_bytes);
  write_whole("hostsim_output/output.csv", csv, csv_bytes);
  printf("hostsim: wrote hostsim_output/output.csv (events: %zu, kernels: %zu)\n", rows, graph.kernels.size);
}

} // namespace hostsim
