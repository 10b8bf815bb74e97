// Accesses, and the placement of tables, stacks and buffers.
#include "../cases.hpp"

alignas(32) static float table[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
alignas(32) static float large_table[7680];

static Floats loaded(Floats) { return aie::load_v<8>(table + knob("AT")); }
static Floats loaded_unaligned(Floats) { return aie::load_unaligned_v<8>(table + knob("AT")); }
static Floats stored(Floats x) { return aie::store_v(table + knob("AT"), x), x; }

template <unsigned long N> static adf::parameter give(adf::kernel k, float (&data)[N]) {
  const adf::parameter p = adf::parameter::array(data);
  adf::connect<>(p, k);
  return p;
}

CASE(load) { give(alone(mapped<loaded>), table); }
CASE(load_unaligned) { give(alone(mapped<loaded_unaligned>), table); }
CASE(store) { give(alone(mapped<stored>), table); }

CASE(foreign_table) {
  const adf::kernel a = at(copy, 0), b = at(mapped<loaded>, 1);
  between_plios(a, b);
  adf::connect(a.out[0], b.in[0]);
  give(a, table);
  if (knob("BOTH")) give(b, table);
}

CASE(loose_table) {
  alone(copy);
  adf::parameter::array(table);
}

CASE(full_tile) {
  const adf::kernel k = alone(copy);
  give(k, large_table);
  adf::heap_size(k) = knob("HEAP");
}

CASE(table_at) {
  const adf::kernel k = at(copy, 10, knob("CORE_ROW", 2));
  between_plios(k, k);
  adf::location<adf::stack>(k) = adf::address(10, 2, 4096);
  adf::location<adf::parameter>(give(k, table)) = adf::address(knob("COLUMN", 10), knob("ROW", 2), knob("AT"));
}

CASE(table_in_bank) {
  const adf::kernel k = alone(copy);
  adf::stack_size(k) = 7168;
  adf::location<adf::stack>(k) = adf::address(10, 2, 0);
  adf::location<adf::parameter>(give(k, table)) = adf::bank(10, 2, knob("BANK"));
}

static void vector_write(In in, BufferOut out) { aie::store_v(out.data() + knob("AT"), readincr_v<8>(in)); }
static void scalar_write(In in, BufferOut out) {
  for (int i = 0; i < 8; ++i) out.data()[i + knob("AT")] = readincr(in);
}
static void half_write(In in, BufferOut out) { aie::store_v(out.data(), readincr_v<8>(in).extract<4>(0)); }

static adf::kernel buffered(void (*writer)(In, BufferOut)) {
  const adf::kernel a = at(writer, 10), b = at(from_buffer, knob("COLUMN", 11));
  between_plios(a, b);
  adf::connect<>(a.out[0], b.in[0]);
  adf::dimensions(a.out[0]) = {knob("SAMPLES", 8)};
  adf::dimensions(b.in[0]) = {knob("READ", knob("SAMPLES", 8))};
  return a;
}

CASE(buffer_vector) { buffered(vector_write); }
CASE(buffer_scalar) { buffered(scalar_write); }
CASE(buffer_half_written) { buffered(half_write); }
CASE(buffer_one_address) { adf::location<adf::buffer>(buffered(to_buffer).out[0]) = adf::address(10, 0, 0); }
CASE(buffer_at) {
  adf::location<adf::buffer>(buffered(to_buffer).out[0]) = {adf::address(10, 0, 0), adf::address(10, knob("ROW"), knob("AT"))};
}

static void three_buffers(BufferIn a, BufferIn, BufferIn, Out out) { from_buffer(a, out); }

CASE(third_dma) {
  const adf::kernel k = alone(three_buffers);
  for (int i = 0; i < 3; ++i) adf::dimensions(k.in[i]) = {8};
  for (int i = 1; i < 3; ++i) adf::connect(input.out[0], k.in[i]);
}
