// Runs the nodes one at a time, in the order of their creation, each until it must wait.
#include <sys/mman.h>
#include <ucontext.h>
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

#include "channels.hpp"
#include "steps.hpp"

namespace hostsim {

// Unoptimised code gives every temporary a slot. Pages that are never touched cost nothing.
constexpr size_t coroutine_stack_bytes = 8 << 20, stack_guard_bytes = 64 << 10;

static ucontext_t scheduler_context, *running_context;

#ifdef __SANITIZE_ADDRESS__
// AddressSanitizer is told of each change of stack. It does not support swapcontext.
static void arrive(void* saved) {
  const void* left;
  size_t bytes;
  __sanitizer_finish_switch_fiber(saved, &left, &bytes);
  if (!scheduler_context.uc_stack.ss_size) scheduler_context.uc_stack = {const_cast<void*>(left), 0, bytes};
}

static void change_context(ucontext_t* from, const ucontext_t* to) {
  void* saved;
  volatile bool has_left = false;
  __sanitizer_start_switch_fiber(&saved, to->uc_stack.ss_sp, to->uc_stack.ss_size);
  getcontext(from);
  if (has_left) return arrive(saved);
  has_left = true;
  setcontext(to);
}
#else
static void arrive(void*) {}
static void change_context(ucontext_t* from, const ucontext_t* to) { swapcontext(from, to); }
#endif

void yield() { change_context(running_context, &scheduler_context); }

void hold() {
  running->is_held = true;
  yield();
}

static void coroutine() {
  arrive(nullptr);
  run_node(running);
  running->finished = true;
  yield();
}

static void prepare(ucontext_t& context) {
  void* stack = mmap(nullptr, coroutine_stack_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (stack == MAP_FAILED || mprotect(stack, stack_guard_bytes, PROT_NONE) || getcontext(&context)) fail("out of memory for a kernel's stack");
  context.uc_stack.ss_sp = stack;
  context.uc_stack.ss_size = coroutine_stack_bytes;
  makecontext(&context, coroutine, 0);
}

static Link* awaited_link(const Node* node) { return node->awaited_port ? blocking_link(node->awaited_port, node->awaited_words) : nullptr; }

static const Node* awaited_node(const Node* node) {
  const Link* link = awaited_link(node);
  return (node->awaited_port->type.is_input ? link->from : link->to)->node;
}

[[noreturn]] static void report_finished_peer(const Node* node) {
  const Link* link = awaited_link(node);
  if (node->awaited_port->type.is_input) {
    fail("words missing: %s waits for more, but %s finished after writing %zu", link->to->label, link->from->label, link->written);
  }
  fail("words left over: %s has more to write, but %s finished after reading %zu", link->from->label, link->to->label, link->read);
}

static bool awaits_results(const Node* node) {
  return node->awaited_results && slowest_output() && events_out(slowest_output()) < node->awaited_results;
}

// In lockstep: follows the waits from an output that lacks a word, and says where that is held, unless they form a cycle.
static void report_held_result() {
  const Node* output = slowest_output();
  const Plio& plio = output->plio;
  const char* what = format("sample %zu of event %zu on %s", plio.samples_out % plio.slice.wire, events_out(output), output->label);
  const Node* node = output;
  for (size_t step = 0; step < graph.nodes.size && !node->finished; ++step, node = awaited_node(node)) {
    const Link* link = awaited_link(node);
    if (node->awaited_port->type.is_input && stuck_words(link) && link->written - link->read >= node->awaited_words) {
      fail("stall: %s is held behind the FIFO in memory of %s -> %s, which moves four words at a time", what, link->from->label, link->to->label);
    }
    if (!awaits_results(awaited_node(node))) continue;
    if (plio.words_in_beat) fail("stall: %s is held in that PLIO, since its %zu-bit beat is not full and has no TLAST", what, 32 * beat_words(plio));
    fail("stall: %s is held by %s, which waits for a later event on %s", what, node->label, link->to->label);
  }
}

// Each waiting node waits for one other, so the chain ends at a finished node or enters a cycle.
[[noreturn]] static void report_stall(const Node* node) {
  for (size_t step = 0; step < graph.nodes.size; ++step) {
    if (awaits_results(node)) node = slowest_output();
    if (awaited_node(node)->finished) report_finished_peer(node);
    node = awaited_node(node);
  }
  const char* cycle = "";
  const Node* member = node;
  do {
    const Link* link = awaited_link(member);
    cycle = format("%s%s%s waits to %s %s -> %s (%zu of %zu words held)", cycle, *cycle ? "; " : "", member->label,
                   member->awaited_port->type.is_input ? "read" : "write", link->from->label, link->to->label, link->written - link->read,
                   link->capacity);
    member = awaited_node(member);
  } while (member != node);
  fail("deadlock: %s", cycle);
}

void advance_nodes() {
  static ucontext_t* contexts = nullptr;
  if (!contexts) {
    contexts = new ucontext_t[graph.nodes.size]{};
    for (size_t i = 0; i < graph.nodes.size; ++i) prepare(contexts[i]);
  }
  for (bool progressed = true; progressed;) {
    progressed = false;
    for (size_t i = 0; i < graph.nodes.size; ++i) {
      Node* node = graph.nodes.items[i];
      if (node->finished || node->is_held || awaited_link(node) || awaits_results(node)) continue;
      running = node;
      running_context = &contexts[i];
      change_context(&scheduler_context, running_context);
      running = nullptr;
      progressed = true;
    }
  }
}

void run_nodes() {
  advance_nodes();
  for (const Node* node : graph.plios) {
    if (awaits_results(node)) report_held_result();
  }
  for (const Node* node : graph.nodes) {
    if (!node->finished && node->role != Role::dma) report_stall(node);
  }
}

} // namespace hostsim
