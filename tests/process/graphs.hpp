// Random object graphs whose answer is known.
#pragma once

#include <random>

#include "leaking.hpp"

struct graph_answer {
  tenure::amount lost, possibly_lost;  // Lost directly or not.
};

/// Builds the graph for `seed`, with `roots` pointing at some of it, and works out what a scan should find.
NOINLINE inline graph_answer build_graph(unsigned seed, void* volatile (&roots)[4]) {
  std::mt19937 random(seed);
  const std::size_t count = 5 + random() % 200;
  struct edge {
    std::size_t to;
    bool interior;
  };
  std::vector<hidden> blocks(count);
  std::vector<std::size_t> sizes(count);
  std::vector<std::vector<edge>> edges(count + 1);  // The last are the roots'.
  for (std::size_t i = 0; i < count; ++i) {
    sizes[i] = random() % 20 == 0 ? 5000 + random() % 20000 : 64 + random() % 200;
    blocks[i] = hidden(std::calloc(1, sizes[i]));
  }
  const auto link = [&](std::size_t from, void* volatile* slot) {
    const edge added{random() % count, random() % 8 == 0};
    edges[from].push_back(added);
    *slot = blocks[added.to].get<char>() + (added.interior ? 41 : 0);  // No heuristic accepts an odd offset.
  };
  for (void* volatile& root : roots) link(count, &root);
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t slot = random() % 3; slot != 0; --slot) link(i, blocks[i].get<void*>() + slot * 2);
  }

  std::vector<int> reach(count + 1);  // 2 is certain and 1 possible.
  reach[count] = 2;
  for (bool changed = true; changed;) {
    changed = false;
    for (std::size_t from = 0; from <= count; ++from) {
      for (const edge& each : edges[from]) {
        const int strength = std::min(reach[from], each.interior ? 1 : 2);
        if (strength > reach[each.to]) reach[each.to] = strength, changed = true;
      }
    }
  }
  graph_answer answer;
  for (std::size_t i = 0; i < count; ++i) {
    if (reach[i] == 2) continue;
    tenure::amount& total = reach[i] == 0 ? answer.lost : answer.possibly_lost;
    ++total.count;
    total.bytes += sizes[i];
  }
  return answer;
}
