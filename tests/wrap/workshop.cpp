// The other source file of linkage.cpp, built with tracking on, with it off, and as a shared library.
#include "lamp.hpp"

static bool cut_wick(wick** cut) { return (*cut = new wick{1}) != nullptr; }

workshop* open_workshop() {
  owned_wick spare;
  return new workshop{cut_wick(spare.out()) ? std::move(spare) : owned_wick{}, {}};
}

void close_workshop(workshop* closed) { delete closed; }
std::size_t workshop_size() { return sizeof(workshop); }
