// leak_check, keep and the failure handler, with wrappers alone.
#include <doctest/doctest.h>

#include <deque>
#include <memory>
#include <string>
#include <tenure/detail/os/sanitizers.hpp>
#include <tenure/tenure.hpp>
#include <thread>
#include <vector>

namespace {

struct lamp {
  long lit;
};
void lamp_on(lamp*) {}
void lamp_off(lamp*) {}
using lamp_owner = tenure::owner<lamp, lamp_on, lamp_off>;
using numbers = std::vector<int, tenure::allocator<int>>;

std::vector<tenure::report> handled;

struct collecting_failures {
  tenure::failure_handler before =
      tenure::set_failure_handler([](const tenure::report& failure) { handled.push_back(failure); });
  ~collecting_failures() {
    tenure::set_failure_handler(before);
    handled.clear();
  }
};

numbers global_numbers;
lamp_owner* volatile global_pointer;

}  // namespace

TEST_CASE("report changes nothing, and settle hides a leak from later checks") {
  const tenure::leak_check outer, inner;
  const auto live = std::make_unique<lamp_owner>();
  CHECK(inner.report().lost.count == 1);
  CHECK(outer.report().lost.count == 1);
  CHECK(inner.settle().lost.count == 1);
  CHECK(outer.report().clean());
}

TEST_CASE("a check sees nothing older than itself, and may watch one thread") {
  const auto older = std::make_unique<lamp_owner>();
  const tenure::leak_check all, own(tenure::threads::current);
  std::unique_ptr<lamp_owner> theirs;
  std::thread([&] { theirs = std::make_unique<lamp_owner>(); }).join();
  CHECK(all.report().lost.count == 1);
  CHECK(own.report().clean());
  theirs.reset();
  CHECK(all.report().clean());
}

TEST_CASE_FIXTURE(collecting_failures, "a check that was never read checks by itself") {
  std::unique_ptr<lamp_owner> live;
  { const tenure::leak_check nothing_leaks; }
  {
    const tenure::leak_check dismissed;
    live = std::make_unique<lamp_owner>();
    dismissed.dismiss();
  }
  CHECK(handled.empty());
  {
    const tenure::leak_check unread;
    live = std::make_unique<lamp_owner>();
  }
  REQUIRE(handled.size() == 1);
  CHECK(handled[0].findings.at(0).name == "lamp");
}

TEST_CASE("a container in static storage is listed, but a bare pointer there excuses nothing") {
  const tenure::leak_check check;
  global_numbers = numbers(10);
  const tenure::report listed = check.report();
  CHECK(listed.clean());
  CHECK(listed.findings.size() == 1);
  global_pointer = new lamp_owner;
  CHECK(check.report().lost.count == 1);
  delete global_pointer;
}

TEST_CASE("keep covers a wrapper, ends with it, and covers what a container holds") {
  const tenure::leak_check check;
  tenure::optional_owner<lamp, lamp_on, lamp_off> late;
  late.init();
  tenure::keep(*late);
  CHECK(check.report().findings.empty());
  late.reset();
  late.init();
  CHECK(check.report().lost.count == 1);
  late.reset();

  static auto* singleton = tenure::keep(new numbers);
  singleton->resize(100);
  CHECK(check.report().findings.empty());
}

TEST_CASE("a resource keeps its age while many later checks come and go") {
  const tenure::leak_check outer;
  const auto old = std::make_unique<lamp_owner>();
  for (int i = 0; i < 5000; ++i) {
    const tenure::leak_check inner;
    const lamp_owner passing;
    inner.dismiss();
  }
  const tenure::leak_check last;
  auto young = std::make_unique<lamp_owner>();
  CHECK(last.report().lost.count == 1);
  young.reset();
  CHECK(last.report().clean());
  CHECK(outer.report().lost.count == 1);
}

TEST_CASE("with detect_leaks off, nothing is checked and nothing passes") {
  tenure::configure("detect_leaks=0");
  CHECK(tenure::leak_check().report().verdict() == tenure::verdict::not_checked);
  tenure::configure("detect_leaks=1");
}

TEST_CASE("why_alive needs whole-process tracking") {
  const auto block = std::make_unique<int>();
  CHECK(tenure::why_alive(block.get()).verdict() == tenure::verdict::incomplete);
}

#if defined(__GLIBC__) && !TENURE_DETAIL_SANITIZED  // Only glibc's headers tell how far a block goes.
// Last, since the unused part of the deque could excuse what a later test leaks.
TEST_CASE("a function-local static holds what its containers use, and not what lies in their spare room") {
  struct shelf {
    std::vector<lamp_owner*> row;
    std::string short_text, long_text = std::string(64, ' ');
  };
  static shelf kept;
  const tenure::leak_check check;
  const auto lit = std::make_unique<lamp_owner>();
  lamp_owner* const address = lit.get();

  kept.row.assign({nullptr, address});
  CHECK(check.report().clean());
  kept.row.pop_back();
  CHECK(check.report().lost.count == 1);

  for (std::string* text : {&kept.short_text, &kept.long_text}) {
    text->assign(sizeof(void*), ' ').append(reinterpret_cast<const char*>(&address), sizeof(void*) - 1).resize(1);
    CHECK(check.report().lost.count == 1);
  }

  static std::deque<lamp_owner*> queue;
  queue.push_back(address);
  CHECK(check.report().clean());
}
#endif
