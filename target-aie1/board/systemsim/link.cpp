// Joins the mover's streams to the PLIOs as the link file says.
#include <algorithm>
#include <set>

#include "../../hostsim/runtime/support.hpp"
#include "arguments.hpp"

namespace systemsim {

// Cuts off and gives the text before a separator, or all of it.
static std::string before(std::string& text, char separator) {
  const size_t end = std::min(text.find(separator), text.size());
  const std::string head = text.substr(0, end);
  text.erase(0, end + 1);
  return head;
}

void read_link_file(const char* path) {
  const std::string array = "ai_engine_0";
  std::string section, instance;
  std::set<std::string> open(stream_names.begin(), stream_names.end());
  double clock_hz = 0;
  for (hostsim::LineReader line(path, ' '); line.next();) {
    std::string rest = line.fields[0];
    const auto expect = [&](bool holds, const char* cause) { holds ? void() : fail("%s: '%.200s': %s", path, line.fields[0], cause); };
    if (rest[0] == '#') continue;
    expect(line.fields.size == 1, "a line has no blanks");
    const std::string key = section + before(rest, '=');
    if (line.fields[0][0] == '[') {
      section = line.fields[0];
    } else if (key == "[connectivity]nk") {
      expect(before(rest, ':') == kernel_name && before(rest, ':') == "1" && instance.empty(), "expected one instance of the mover");
      instance = rest;
    } else if (key == "[connectivity]vss") {
      const std::string members = rest.substr(rest.rfind(':') + 1);
      expect(members == instance + "," + array || members == array + "," + instance, "the members are the mover's instance and ai_engine_0");
    } else if (key == "[connectivity]stream_connect" || key == "[connectivity]sc") {
      const std::string from = before(rest, '.'), source = before(rest, ':'), to = before(rest, '.');
      const bool is_input = to == array;
      expect(is_input ? from == instance : from == array && to == instance, "a stream joins the mover's instance and ai_engine_0");
      expect(open.erase(is_input ? source : rest), "the mover has no such stream, or it is connected twice");
      join((is_input ? source : rest).c_str(), (is_input ? rest : source).c_str(), is_input);
    } else if (key == "[clock]freqHz") {
      clock_hz = atof(before(rest, ':').c_str());
      expect(rest == instance + ".ap_clk", "expected the clock of the mover's instance");
    } else {
      expect(section != "[connectivity]" && section != "[clock]" && !section.empty(), "this setting is not emulated");
    }
  }
  if (!open.empty()) fail("the link file leaves the mover's stream %s dangling", open.begin()->c_str());
  check_joined(clock_hz);
}

} // namespace systemsim
