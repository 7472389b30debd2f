// What works with wrappers alone, and so on every platform.
#include <doctest/doctest.h>

#include <stdexcept>
#include <tenure/tenure.hpp>
#include <vector>

using bytes = std::vector<char, tenure::allocator<char>>;

namespace {

int open_lock(int* /*lock*/) { return 0; }
void close_lock(int* /*lock*/) {}

struct lock_kind {
  using value_type = int;
  static constexpr const char* name = "lock";
  static constexpr auto init_succeeded = tenure::zero_is_success;
  static constexpr int init_failure = -1;
  static int init(int* lock) { return open_lock(lock); }
  static void close(int* lock) { close_lock(lock); }
};

bool says(const std::vector<std::string>& lines, const char* part) {
  return lines.size() == 1 && lines[0].find(part) != std::string::npos;
}

}  // namespace

TEST_CASE("fail_each fails tracked allocators and init functions in turn") {
  std::string seen;
  seen.reserve(100);
  const auto body = [&] {
    const bytes buffer(10);
    seen += 'b';
    tenure::optional_owner<lock_kind> lock;
    seen += lock.init() == 0 ? 'l' : '-';
    const bytes more(10);
    seen += "m ";
  };
  const tenure::report result = tenure::fail_each(body);
  CHECK(result.clean());
  CHECK(result.cycles == 4);
  CHECK(seen == "blm blm b-m bl");

  seen.clear();
  tenure::fail_each_options options;
  options.keep_failing = true;
  options.replay = 2;
  CHECK(tenure::fail_each(body, options).clean());
  CHECK(seen == "blm blm b-");
  options.replay = 4;
  CHECK(says(tenure::fail_each(body, options).errors, "only 3 acquisitions"));
  options.replay = 0;
  options.max_runs = 2;
  CHECK(says(tenure::fail_each(body, options).gaps, "first 2 of 3"));
}

TEST_CASE("fail_each finds tracked memory that an error path leaves, and no outer check repeats it") {
  std::vector<char*> left;
  left.reserve(10);
  const tenure::leak_check outer;
  const tenure::report result = tenure::fail_each([&] {
    left.push_back(tenure::allocator<char>{}.allocate(24));
    const bytes second(8);
    tenure::allocator<char>{}.deallocate(left.back(), 24);
    left.pop_back();
  });
  CHECK(outer.report().clean());
  REQUIRE(result.findings.size() == 1);
  CHECK(result.findings[0].fails);
  CHECK(result.findings[0].size.bytes == 24);
  CHECK(result.findings[0].replay == 2);
  for (char* each : left) tenure::allocator<char>{}.deallocate(each, 24);
}

TEST_CASE("a body that acquires nothing, varies or always throws is said to") {
  CHECK(says(tenure::fail_each([] {}).gaps, "acquires nothing"));
  std::size_t runs = 0;
  CHECK(says(tenure::fail_each([&] { return std::vector<bytes>(++runs, bytes(1)); }).gaps, "not repeatable"));
  CHECK(says(tenure::fail_each([] { throw std::runtime_error{"no"}; }).errors, "throws even when"));
}
