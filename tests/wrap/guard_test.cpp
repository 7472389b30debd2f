#include <memory>
#include <optional>
#include <stdexcept>
#include <tenure/guard.hpp>

#include "watch.hpp"

namespace {

std::string run_guards(bool fail) {
  std::string ran;
  try {
    const tenure::scope_exit always{[&] { ran += "exit "; }};
    const tenure::scope_fail failed{[&] { ran += "fail "; }};
    const tenure::scope_success succeeded{[&] { ran += "success "; }};
    tenure::rollback undo{[&] { ran += "rollback "; }};
    TENURE_DEFER { ran += "defer "; };
    if (fail) throw std::runtime_error{"failed"};
    undo.commit();
  } catch (const std::runtime_error&) {
    ran += "caught";
  }
  return ran;
}

TEST_CASE_FIXTURE(watch, "each guard runs on its own paths, last first") {
  CHECK(run_guards(false) == "defer success exit ");
  CHECK(run_guards(true) == "defer rollback fail exit caught");
}

TEST_CASE_FIXTURE(watch, "a guard made during unwinding judges its own scope") {
  std::string ran;
  try {
    TENURE_DEFER { ran = run_guards(false) + "| " + run_guards(true); };
    throw std::logic_error{"outer"};
  } catch (const std::logic_error&) {
    CHECK(ran == "defer success exit | defer rollback fail exit caught");
  }
}

TEST_CASE_FIXTURE(watch, "a guard runs once, however it moves") {
  int runs = 0;
  {
    tenure::scope_exit first{[&runs, only_moves = std::make_unique<int>(1)] { runs += *only_moves; }};
    const std::optional second{std::move(first)};
    CHECK(second->armed());
    CHECK_TRACKED(live("scope_exit") == 1);
  }
  CHECK(runs == 1);
}

TEST_CASE_FIXTURE(watch, "a dismissed guard stays dismissed when moved, and has no record") {
  int runs = 0;
  {
    tenure::scope_exit first{[&] { ++runs; }};
    first.dismiss();
    const auto second = std::move(first);
    CHECK(!second.armed());
    CHECK(live("scope_exit") == 0);
  }
  CHECK(runs == 0);
}

int plain_runs = 0;
void run_plainly() { ++plain_runs; }

TEST_CASE_FIXTURE(watch, "running early twice runs once") {
  {
    tenure::rollback undo{run_plainly};
    CHECK_TRACKED(live("rollback") == 1);
    undo.run();
    undo.run();
    CHECK(plain_runs == 1);
  }
  CHECK(plain_runs == 1);
}

TEST_CASE_FIXTURE(watch, "an action that throws from scope_success leaves no record") {
  const auto finish = [] { const tenure::scope_success flush{[] { throw std::runtime_error{"flush"}; }}; };
  CHECK_THROWS_AS(finish(), std::runtime_error);
}

struct uncopyable_action {
  explicit uncopyable_action(int& counter) : runs(counter) {}
  uncopyable_action(const uncopyable_action& other) : runs(other.runs) { throw std::bad_alloc{}; }
  void operator()() const { ++runs; }
  int& runs;
};

TEST_CASE_FIXTURE(watch, "an action that cannot be stored runs at once, unless it is for success") {
  int runs = 0;
  const uncopyable_action action{runs};
  CHECK_THROWS_AS(tenure::scope_exit{action}.dismiss(), std::bad_alloc);
  CHECK_THROWS_AS(tenure::scope_fail{action}.dismiss(), std::bad_alloc);
  CHECK(runs == 2);
  CHECK_THROWS_AS(tenure::scope_success{action}.dismiss(), std::bad_alloc);
  CHECK(runs == 2);
}

}  // namespace
