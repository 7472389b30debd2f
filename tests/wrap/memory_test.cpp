#include <deque>
#include <forward_list>
#include <list>
#include <map>
#include <set>
#include <tenure/allocator.hpp>
#include <tenure/counted.hpp>
#include <tenure/track.hpp>
#include <unordered_map>
#include <unordered_set>

#include "watch.hpp"

#if __has_include(<memory_resource>)
#include <tenure/pmr.hpp>
#endif

namespace {

static_assert(std::is_empty_v<tenure::allocator<int>>);
static_assert(sizeof(std::vector<int, tenure::allocator<int>>) == sizeof(std::vector<int>));

struct containers;
template <class T>
using in_containers = tenure::named_allocator<T, containers>;

template <class Container>
bool tracks(const Container& filled) {
  const std::uint64_t before = tenure::usage_of<containers>().live_count;
  Container copy = filled;
  const Container moved = std::move(copy);
  return moved == filled && (!TENURE_TRACK || tenure::usage_of<containers>().live_count > before);
}

TEST_CASE_FIXTURE(watch, "the allocator serves every standard container") {
  using entry = std::pair<const int, int>;
  CHECK(tracks(std::vector<int, in_containers<int>>{1, 2}));
  CHECK(tracks(std::vector<bool, in_containers<bool>>{true, false}));
  CHECK(tracks(std::deque<int, in_containers<int>>{1, 2}));
  CHECK(tracks(std::list<int, in_containers<int>>{1, 2}));
  CHECK(tracks(std::forward_list<int, in_containers<int>>{1, 2}));
  CHECK(tracks(std::set<int, std::less<>, in_containers<int>>{1, 2}));
  CHECK(tracks(std::multimap<int, int, std::less<>, in_containers<entry>>{{1, 2}}));
  CHECK(tracks(std::unordered_multiset<int, std::hash<int>, std::equal_to<>, in_containers<int>>{1, 2}));
  CHECK(tracks(std::unordered_map<int, int, std::hash<int>, std::equal_to<>, in_containers<entry>>{{1, 2}}));
  CHECK(tracks(std::basic_string<char, std::char_traits<char>, in_containers<char>>(100, 'x')));
  CHECK(tenure::usage_of("containers").live_bytes == 0);
}

struct tree {
  std::vector<tree, tenure::allocator<tree>> branches;
};

TEST_CASE_FIXTURE(watch, "allocate_shared is tracked until the last weak pointer goes") {
  std::weak_ptr<tree> weak = std::allocate_shared<tree>(tenure::allocator<void>{});
  CHECK_TRACKED(live("allocation") == 1);
  weak.reset();
}

struct samples_tag {
  static constexpr const char* name = "audio samples";
};

TEST_CASE_FIXTURE(watch, "a name has live, peak and total figures") {
  tenure::named_allocator<std::int32_t, samples_tag> source;
  std::int32_t *first = source.allocate(10), *second = source.allocate(20);
  source.deallocate(second, 20);
  source.deallocate(source.allocate(5), 5);
  const tenure::usage used = tenure::usage_of("audio samples");
  source.deallocate(first, 10);
  CHECK(used.measured == (TENURE_TRACK != 0));
  CHECK_TRACKED((used.live_count == 1 && used.live_bytes == 40));
  CHECK_TRACKED((used.peak_count == 2 && used.peak_bytes == 120));
  CHECK_TRACKED((used.total_count == 3 && used.total_bytes == 140));
  CHECK(tenure::usage_of("never used").total_count == 0);
}

// Has state, and ignores the size that it is given back.
template <class T>
struct pool {
  using value_type = T;
  using propagate_on_container_swap = std::true_type;

  explicit pool(int& counter) : blocks(&counter) {}
  template <class U>
  pool(const pool<U>& other) : blocks(other.blocks) {}

  T* allocate(std::size_t count) { return ++*blocks, static_cast<T*>(::operator new(count * sizeof(T))); }
  void deallocate(T* block, std::size_t /*count*/) { --*blocks, ::operator delete(block); }
  bool operator==(const pool& other) const { return blocks == other.blocks; }

  int* blocks;
};

TEST_CASE_FIXTURE(watch, "an upstream's state and traits carry over") {
  using pooled = tenure::allocator<int, pool<int>>;
  int left_blocks = 0, right_blocks = 0;
  std::list<int, pooled> left({1, 2, 3}, pool<int>{left_blocks}), right({4}, pool<int>{right_blocks});
  CHECK(left.get_allocator() != right.get_allocator());
  left.swap(right);
  right.clear();
  CHECK(left_blocks == 0);
  CHECK(right_blocks == 1);
}

// As allocators for shared memory do, this one returns a class in place of a pointer.
struct far_allocator {
  using value_type = int;
  struct pointer {
    using element_type = int;
    template <class>
    using rebind = pointer;
    int* operator->() const { return address; }
    bool operator!=(std::nullptr_t) const { return address != nullptr; }
    int* address;
  };

  static pointer allocate(std::size_t count) { return {new int[count]}; }
  static void deallocate(pointer block, std::size_t /*count*/) { delete[] block.address; }
};

TEST_CASE_FIXTURE(watch, "an upstream may have its own pointer type") {
  tenure::allocator<int, far_allocator> source;
  const far_allocator::pointer block = source.allocate(3);
  CHECK_TRACKED(tenure::usage_of().live_bytes == 3 * sizeof(int));
  source.deallocate(block, 3);
}

TEST_CASE_FIXTURE(watch, "a deallocation with the wrong size is misuse with both stacks") {
  int blocks = 0;
  tenure::allocator<int, pool<int>> source{pool<int>{blocks}};
  int* block = source.allocate(4);
  source.deallocate(block, 3);
  CHECK(blocks == 0);
  CHECK_TRACKED(misused_once("allocation"));
}

#if __has_include(<memory_resource>)
TEST_CASE_FIXTURE(watch, "a memory resource tracks blocks, also inside another's block") {
  tenure::tracked_resource outer{"arena chunks"};
  std::pmr::monotonic_buffer_resource arena{&outer};
  tenure::tracked_resource inner{std::string{"parsed "} + "words", &arena};
  std::pmr::vector<std::pmr::string> words{&inner};
  words.emplace_back(100, 'x');
  CHECK_TRACKED(inner.usage().live_count == 2);
  CHECK_TRACKED(live("parsed words") == 2);
  CHECK_TRACKED(outer.usage().live_count >= 1);
  CHECK(inner.upstream_resource() == &arena);
  CHECK(!inner.is_equal(outer));
}

TEST_CASE_FIXTURE(watch, "a polymorphic upstream still hands itself to the elements") {
  tenure::tracked_resource source;
  using upstream = std::pmr::polymorphic_allocator<std::pmr::string>;
  std::vector<std::pmr::string, tenure::allocator<std::pmr::string, upstream, containers>> words{upstream{&source}};
  words.emplace_back("word");
  CHECK(words[0].get_allocator().resource() == &source);
}
#endif

struct session : private tenure::counted<session> {
  const char* name = "a member, not the name of the class";
};
static_assert(sizeof(session) == sizeof(const char*));

TEST_CASE_FIXTURE(watch, "counted follows copies and moves, but not assignments") {
  {
    std::vector<session> sessions(2);
    session copy = sessions[0];
    copy = sessions[1];
    CHECK_TRACKED(live("session") == 3);
    const session moved = std::move(copy);
    CHECK_TRACKED(tenure::usage_of<session>().live_bytes == 4 * sizeof(session));
  }
  CHECK_TRACKED(tenure::usage_of("session").peak_count == 4);
}

TEST_CASE_FIXTURE(watch, "blocks can be tracked by hand, under a name made at run time") {
  char arena[64] = {};
  tenure::track(arena, 16, std::string{"arena slot"}.c_str());
  tenure::track(arena + 16, 48, "arena slot");
  tenure::track(nullptr, 8, "arena slot");
  tenure::untrack(arena, 16, "arena slot");
  CHECK_TRACKED(live("arena slot") == 1);
  CHECK_TRACKED(tenure::usage_of("arena slot").live_bytes == 48);
  tenure::untrack(arena + 16, 48, "arena slot");
  tenure::untrack(nullptr, 8, "arena slot");
  CHECK(misuses().empty());
  tenure::untrack(arena, 16, "arena slot");
  CHECK_TRACKED(misuses().size() == 1);
}

}  // namespace
