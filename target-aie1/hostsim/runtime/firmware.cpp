// The files that the block's test bench reads and writes. Each line is an event as one hexadecimal number, whose lowest
// bits are the first sample.
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "steps.hpp"

namespace hostsim {

static int digits_of(const Slice& slice) { return bits_of(slice.type) / 4; }

static FILE* open_words(const char* name) {
  FILE* file = fopen(format("rtlsim_output/%s.hex", name), "w");
  if (!file) fail("cannot write rtlsim_output/%s.hex: %s", name, strerror(errno));
  return file;
}

static void print_samples(FILE* out, const Slice& slice, const uint32_t* samples, size_t count) {
  while (count--) fprintf(out, "%0*x", digits_of(slice), samples[count] & ~0u >> (32 - bits_of(slice.type)));
}

// An input's file has its padding, and an output's has not. events.hex has all the inputs of each event, with none.
void record_words() {
  List<FILE*> files;
  List<uint32_t> samples;
  for (Node* node : graph.plios) {
    files.push(open_words(node->name));
    node->plio.samples.rewind();
  }
  files.push(open_words("events"));
  for (size_t row = 0; row < graph.rows; ++row) {
    for (size_t port = graph.plios.size; port--;) {
      Plio& plio = graph.plios[port]->plio;
      const bool is_input = graph.plios[port]->role == Role::input_plio;
      if (!plio.slice.carries(row)) continue;
      for (samples.size = 0; samples.size < (is_input ? plio.slice.wire : plio.slice.count);) samples.push(plio.samples.pop());
      print_samples(files[port], plio.slice, samples.items, samples.size);
      fputc('\n', files[port]);
      if (is_input) print_samples(files[graph.plios.size], plio.slice, samples.items, plio.slice.count);
    }
    fputc('\n', files[graph.plios.size]);
  }
  for (FILE* file : files) {
    if (ferror(file) || fclose(file)) fail("cannot write to rtlsim_output/: %s", strerror(errno));
  }
}

void decode_results() {
  for (LineReader line("rtlsim_output/results.hex", ' '); line.next(); ++graph.rows) {
    char *first = line.fields[0], *end = first + strlen(first);
    if (first + strspn(first, "0123456789abcdef") != end) line.refuse("the block gave undefined bits");
    for (Node* node : graph.plios) {
      const Slice& slice = node->plio.slice;
      for (size_t i = 0; node->role == Role::output_plio && slice.carries(graph.rows) && i < slice.count; ++i, *end = 0) {
        if (end - first < digits_of(slice)) line.refuse("this result is too short");
        end -= digits_of(slice);
        node->plio.samples.push(strtoul(end, nullptr, 16));
      }
    }
  }
  write_rows("rtlsim_output/output.csv");
  printf("rtlsim: wrote rtlsim_output/output.csv (events: %zu)\n", graph.rows);
}

} // namespace hostsim
