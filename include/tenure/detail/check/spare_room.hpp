// Recognises the standard strings and vectors, whose spare room is where most stale pointers lie.
#pragma once

#include <tenure/detail/os/safe_read.hpp>

TENURE_DETAIL_OPEN(detail)

struct standard_container {
  std::size_t words;  // Of the container itself; 0 if there is none.
  address_range used;
};

/// The string or vector that starts at `at`, where `count` `words` were read. Its block must fit its capacity.
inline standard_container container_at(const memory_reader& reader, std::uintptr_t at, const std::uintptr_t* words,
                                       std::size_t count) noexcept {
  constexpr std::size_t word = sizeof *words, short_text = 16, short_string = 2 + short_text / word, rounding = 32;
  if (count < 3 || words[0] < smallest_page) return {};
  const std::uintptr_t data = words[0];
  if (count >= short_string && data == at + 2 * word && words[1] < short_text &&
      reinterpret_cast<const char*>(words + 2)[words[1]] == '\0') {
    return {short_string, {}};
  }
  if (words[1] > words[2]) return {};
  // A vector has two more addresses, and a string two lengths.
  const bool is_vector = words[1] >= data;
  const std::uintptr_t base = is_vector ? 0 : data;
  // An empty string is too like a pointer with stale words after it, as in a deque.
  if (!is_vector && (words[1] == 0 || words[2] < short_text || count < short_string)) return {};
  const address_range block = guess_heap_block(reader, data);
  if (block.end == 0 || block.end - (base + words[2]) > rounding) return {};
  return {is_vector ? 3 : short_string, {data, base + words[1]}};
}

TENURE_DETAIL_CLOSE
