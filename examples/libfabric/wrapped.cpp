// libfabric_wrapped tcp|shm [copy|order]
#include <cstdio>

#include "cycle.hpp"

int main(int argc, char** argv) {
  using fabric_example::fault;
  const std::string_view asked = argc > 2 ? argv[2] : "";
  const fault planted = asked == "copy" ? fault::wrapped_copy : asked == "order" ? fault::early_domain : fault::none;
  try {
    fabric_example::run_cycle(argc > 1 ? argv[1] : "tcp", planted);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
