// Fills the input PLIOs, from rows of events or from the simulators' PLIO files.
#include <stdlib.h>
#include <string.h>

#include "steps.hpp"

namespace hostsim {

static void deal_event(size_t event, const List<float>& row) {
  for (Node* node : graph.plios) {
    const Slice& slice = node->plio.slice;
    if (node->role != Role::input_plio || !slice.carries(event)) continue;
    for (size_t i = 0; i < slice.wire; ++i) node->plio.samples.push(i < slice.count ? graph.wire.encoded(slice, i, row.items[slice.offset + i]) : 0);
  }
}

void read_rows(const char* path) {
  LineReader line(path, ',');
  List<float> row;
  for (; line.next(); ++graph.rows) {
    graph.wire.read_row(line, row);
    deal_event(graph.rows, row);
  }
  graph.iterations = (graph.rows + graph.wire.events_per_iteration - 1) / graph.wire.events_per_iteration;
  for (Node* node : graph.plios) {
    while (node->role == Role::input_plio && node->plio.samples.size < samples_in_run(node)) node->plio.samples.push(0);
  }
}

static void push_beat(Plio& plio, const LineReader& line, size_t first, size_t samples, bool tlast) {
  const Element type = plio.slice.type;
  if (samples % plio.slice.samples_per_word()) line.refuse("a short beat must fill whole 32-bit words");
  for (size_t word = first; word < first + samples; word += plio.slice.samples_per_word()) {
    const bool is_lone = plio.slice.is_lone(plio.samples.size);
    for (size_t i = word; i < word + plio.slice.samples_per_word(); ++i) {
      const uint32_t sample = type == Element::float32 ? to_bits(line.number(i)) : line.integer(i, type);
      if (i == word || !is_lone) plio.samples.push(sample);
      else if (sample) line.refuse("this word holds one sample, so the kernel would lose the others");
    }
  }
  plio.words_in_beat = tlast ? 0 : (plio.words_in_beat + samples / plio.slice.samples_per_word()) % 2;
  if (plio.words_in_beat && plio.samples.size % plio.slice.wire == 0 && !plio.unpaired_end) plio.unpaired_end = plio.samples.size;
}

static void read_text_beats(Plio& plio, size_t beat) {
  LineReader line(plio.file, ' ');
  for (bool tlast = false; line.next();) {
    const bool may_be_short = tlast;
    tlast = line.fields.size == 1 && line.field_is(0, "TLAST");
    if (tlast) continue;
    if (line.fields.size > beat || (line.fields.size < beat && !may_be_short)) {
      line.refuse(format("found %zu values, but a %d-bit beat has %zu", line.fields.size, plio.bits, beat));
    }
    push_beat(plio, line, 0, line.fields.size, may_be_short);
  }
}

// TKEEP has a bit for each byte, and may shorten only a beat that has TLAST.
static size_t kept_samples(const LineReader& line, size_t beat, unsigned bytes) {
  if (line.fields.size < beat + 3 || line.field_is(beat + 2, "-1") || line.field_is(beat + 2, "")) return beat;
  char* end;
  const unsigned long keep = strtoul(line.fields[beat + 2], &end, 0);
  for (size_t samples = 1; samples <= beat && !*end; ++samples) {
    if (keep == (1UL << bytes * samples) - 1 && (samples == beat || line.field_is(beat + 1, "1"))) return samples;
  }
  line.refuse("TKEEP must keep the whole beat or, with TLAST, its first samples");
}

static void read_csv_beats(Plio& plio, size_t beat, size_t expected) {
  LineReader line(plio.file, ',');
  bool header = line.next() && line.fields.size == beat + 3 && line.field_is(0, "CMD") && line.field_is(beat + 1, "TLAST") &&
                line.field_is(beat + 2, "TKEEP");
  for (size_t i = 1; i <= beat; ++i) header = header && line.field_is(i, "D");
  if (!header) line.refuse(format("expected the header CMD, %zu times D, TLAST, TKEEP", beat));
  while (line.next()) {
    const char* command = strsep(&line.fields[0], ":");
    if (!strcmp(command, "COMMENT") || !strcmp(command, "STALL")) continue;
    if (strcmp(command, "DATA")) line.refuse(format("'%.40s' is not DATA, STALL or COMMENT", command));
    if (line.fields.size <= beat || line.fields.size > beat + 3) line.refuse(format("expected %zu values, TLAST and TKEEP", beat));
    const size_t samples = kept_samples(line, beat, bytes_of(plio.slice.type)), repeats = line.fields[0] ? line.count(0) : 1;
    if (repeats > expected + 1) line.refuse("the beat is repeated more often than the whole run could read it");
    for (size_t i = 0; i < repeats; ++i) push_beat(plio, line, 1, samples, line.field_is(beat + 1, "1"));
  }
}

void read_plio_file(Node* node) {
  Plio& plio = node->plio;
  const size_t beat = plio.bits / bits_of(plio.slice.type), expected = samples_in_run(node);
  const char* extension = strrchr(plio.file, '.');
  if (extension && !strcmp(extension, ".csv")) read_csv_beats(plio, beat, expected);
  else read_text_beats(plio, beat);
  if (plio.samples.size != expected) {
    fail("%s holds %zu samples, but run(%zu) takes %zu from %s", plio.file, plio.samples.size, graph.iterations, expected, node->label);
  }
}

} // namespace hostsim
