#include "array.hpp"

#include <algorithm>
#include <cmath>
#include <cstdarg>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <string>

#include "../../hostsim/runtime/channels.hpp"
#include "../../hostsim/runtime/steps.hpp"

namespace systemsim {

using hostsim::graph;
using hostsim::Node;

struct Plio {
  Node* node;
  std::string argument;
  // Those that can be read. An output's come in whole beats.
  std::deque<uint32_t> words;
  // Those that wait in the PLIO for more words, or for TLAST.
  std::deque<uint32_t> held;
  size_t words_in_event = 0;
  // The words that the mover has taken from an output.
  size_t taken = 0;
  // The events that it has sent whole to an input.
  size_t events = 0;

  bool is_input() const { return node->role == hostsim::Role::input_plio; }
  size_t beat_words() const { return node->plio.bits / 32; }
  size_t event_words() const { return node->plio.slice.wire / node->plio.slice.samples_per_word(); }

  void pass(uint32_t word, bool tlast) {
    held.push_back(word);
    if (!tlast && held.size() < hostsim::beat_words(node->plio)) return;
    while (!is_input() && held.size() % beat_words()) held.push_back(0);
    words.insert(words.end(), held.begin(), held.end());
    held.clear();
  }
};

static std::map<std::string, Plio> plios;
// On each port: the most events that any input has been sent.
static size_t rounds = 0;
static bool can_advance = true, has_starved = false;

void fail(const char* pattern, ...) {
  fputs("systemsim: error: ", stderr);
  va_list arguments;
  va_start(arguments, pattern);
  vfprintf(stderr, pattern, arguments);
  va_end(arguments);
  fputc('\n', stderr);
  fflush(nullptr);
  _Exit(1);
}

static void run_plio(Node* node) {
  Plio& plio = plios.at(node->name);
  for (;;) {
    // Results that rest on no input come ahead of their event, until the PLIO is full.
    if (plio.is_input() ? plio.words.empty() : plio.taken + plio.words.size() >= (rounds + 1) * plio.event_words()) {
      hostsim::hold();
    } else if (!plio.is_input()) {
      const hostsim::Word word = take(node->ports[0]);
      plio.pass(packed_bits(node->ports[0], word), word.tlast);
    } else {
      put(node->ports[0], {hostsim::as_data(plio.words.front()), false, false});
      plio.words.pop_front();
    }
  }
}

static void advance() {
  if (!can_advance) return;
  for (Node* node : graph.nodes) node->is_held = false;
  hostsim::advance_nodes();
  can_advance = false;
}

void open_array() {
  hostsim::init_graph();
  graph.outside = run_plio;
  // No later event pushes the last one out.
  graph.lockstep = true;
  graph.iterations = SIZE_MAX;
  for (const Node* kernel : graph.kernels) {
    for (const hostsim::Port* port : kernel->ports) graph.iterations *= !port->parameter;
  }
  for (Node* node : graph.plios) plios[node->name].node = node;
  hostsim::guard_memory();
  hostsim::open_channels();
}

void await_iterations() {
  advance();
  for (const Node* kernel : graph.kernels) {
    if (kernel->iteration < graph.iterations) fail("the graph is still running: %s has not ended its iterations", kernel->label);
  }
}

void run_iterations(size_t count) {
  await_iterations();
  graph.iterations = count ? graph.iterations + count : SIZE_MAX;
  can_advance = true;
}

void update(const char* name, const void* words, size_t bytes) {
  size_t kernel;
  int index;
  if (sscanf(name, "g.layer_%zu.in[%d]", &kernel, &index) != 2 || kernel >= graph.kernels.size) fail("the graph has no port %s", name);
  update_parameter(port_of(graph.kernels[kernel], true, index), words, bytes);
}

void check_counts() {
  for (const auto& [name, plio] : plios) {
    const size_t moved = plio.taken + plio.events * plio.event_words() + plio.words_in_event, due = rounds * plio.event_words();
    if (!has_starved && moved != due) fail("the mover has moved %zu words on %s, but %zu events have %zu", moved, name.c_str(), rounds, due);
  }
}

void join(const char* argument, const char* name, bool is_input) {
  const auto found = plios.find(name);
  if (found == plios.end() || found->second.is_input() != is_input) fail("the link file names %s, which is no %s PLIO of the graph", name, is_input ? "input" : "output");
  if (!found->second.argument.empty()) fail("the link file connects %s twice", name);
  found->second.argument = argument;
}

void check_joined(double clock_hz) {
  for (const auto& [name, plio] : plios) {
    if (plio.argument.empty()) fail("the link file leaves the PLIO %s dangling", name.c_str());
    const double megahertz = plio.node->plio.megahertz;
    if (std::fabs(megahertz * 1e6 - clock_hz) > 100) fail("the link file clocks the mover at %g MHz, but %s at %g", clock_hz / 1e6, name.c_str(), megahertz);
  }
}

Plio& plio_of(const char* argument, int bits) {
  for (auto& [name, plio] : plios) {
    if (plio.argument != argument) continue;
    if (plio.node->plio.bits != bits) fail("the mover's stream %s has %d bits, but %s has %d", argument, bits, name.c_str(), plio.node->plio.bits);
    return plio;
  }
  fail("the link file leaves the mover's stream %s dangling", argument);
}

void send_beat(Plio& plio, const uint32_t* words, unsigned keep, bool tlast) {
  const char* name = plio.node->name;
  if (!plio.is_input()) fail("the mover writes its stream %s, which is joined to the output %s", plio.argument.c_str(), name);
  const size_t count = tlast ? __builtin_popcount(keep) / 4 : plio.beat_words();
  if (!count || keep != (1u << 4 * count) - 1) fail("TKEEP on %s must keep the whole beat or, with TLAST, its first words", name);
  for (size_t i = 0; i < count; ++i) plio.pass(words[i], tlast && i + 1 == count);
  plio.words_in_event += count;
  if (tlast != (plio.words_in_event == plio.event_words()) || plio.words_in_event > plio.event_words()) {
    fail("an event on %s has %zu words, but the mover's TLAST comes %s %zu", name, plio.event_words(), tlast ? "after" : "later than", plio.words_in_event);
  }
  plio.words_in_event *= !tlast;
  rounds = std::max(rounds, plio.events += tlast);
  can_advance = true;
}

bool receive_beat(Plio& plio, uint32_t* words) {
  if (plio.is_input()) fail("the mover reads its stream %s, which is joined to the input %s", plio.argument.c_str(), plio.node->name);
  advance();
  has_starved |= plio.words.empty();
  if (plio.words.empty()) return false;
  for (size_t i = 0; i < plio.beat_words(); ++i, plio.words.pop_front()) words[i] = plio.words.front();
  plio.taken += plio.beat_words();
  return true;
}

} // namespace systemsim
