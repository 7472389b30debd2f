// fabric_growth tcp|shm [faulty]: repeats a whole use of libfabric. With "faulty", each cycle loses a copy of its
// fi_info. The report goes to stderr as text and to stdout as JSON.
#include <iostream>
#include <tenure/growth.hpp>

#include "../libfabric/cycle.hpp"

int main(int argc, char** argv) {
  using fabric_example::fault;
  const std::string_view provider = argc > 1 ? argv[1] : "tcp";
  const fault planted = argc > 2 ? fault::raw_copy : fault::none;
  tenure::growth_options options;
  options.min_cycles = 30;
  options.max_cycles = 100;
  options.max_seconds = 120;
  const tenure::report grown = tenure::check_growth([&] { fabric_example::run_cycle(provider, planted); }, options);
  std::cerr << grown;
  std::cout << tenure::to_json(grown);
  return grown.clean() ? 0 : 23;
}
