#include <stdlib.h>
#include <string.h>

#include "../cases.hpp"

int knob(const char* name, int otherwise) { return getenv(name) ? atoi(getenv(name)) : otherwise; }

adf::kernel placed(adf::kernel k, int column, int row) {
  static const char* const sources[] = {"kernels/a.cpp", "kernels/b.cpp"};
  static int count;
  adf::source(k) = sources[count++];
  adf::runtime<adf::ratio>(k) = 0.9;
  adf::location<adf::kernel>(k) = adf::tile(column, row);
  return k;
}

int main() {
  const auto bits = adf::plio_type(knob("BITS", 32));
  input = adf::input_plio::create("in", bits, knob("CSV") ? "input.csv" : "input.txt", knob("MHZ", 500));
  output = adf::output_plio::create("out", bits, "output.txt");
  const Case* chosen = Case::last;
  while (strcmp(chosen->name, getenv("CASE"))) chosen = chosen->previous;
  chosen->build();
  adf::graph g;
  g.init();
  g.run(knob("RUN", 1));
  if (knob("END", 1)) g.end();
}
