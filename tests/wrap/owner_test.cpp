#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <tenure/owner.hpp>

#include "watch.hpp"

namespace {

struct alignas(64) engine {
  char flag;
  engine* self;
  std::size_t size;
};

struct engine_log {
  int inits = 0, exits = 0, exit_status = 0;
  bool was_zeroed = false;
} engines;

void engine_init(engine* made) {
  const unsigned char zeroes[sizeof(engine)] = {};
  engines.was_zeroed = std::memcmp(reinterpret_cast<unsigned char*>(made), zeroes, sizeof zeroes) == 0;
  made->self = made;
  ++engines.inits;
}

int engine_start(engine* made, std::size_t size) {
  engine_init(made);
  made->size = size;
  errno = EDOM;
  return size == 0 ? -7 : 0;
}

int engine_exit(engine* ended) {
  CHECK(ended->self == ended);
  ++engines.exits;
  return engines.exit_status;
}

using plain_engine = tenure::owner<engine, engine_init, engine_exit>;
using sized_engine = tenure::owner<engine, engine_start, engine_exit, tenure::zero_is_success>;
using late_engine = tenure::optional_owner<engine, engine_start, engine_exit, tenure::zero_is_success>;
using inner_engine = tenure::embedded_owner<engine, engine_start, engine_exit, tenure::zero_is_success>;

struct engine_kind {
  using value_type = engine;
  static constexpr auto init = engine_start;
  static constexpr auto close = engine_exit;
  static constexpr auto init_succeeded = tenure::zero_is_success;
  static bool still_open(int status) { return status == EBUSY; }
};

struct engine_test : watch {
  engine_test() { engines = {}; }
};

static_assert(sizeof(plain_engine) == sizeof(engine));
static_assert(alignof(plain_engine) == alignof(engine));
static_assert(sizeof(late_engine) == sizeof(engine) + alignof(engine));
static_assert(sizeof(inner_engine) == sizeof(void*));
static_assert(std::is_standard_layout_v<plain_engine>);
static_assert(!std::is_move_constructible_v<plain_engine> && !std::is_move_assignable_v<plain_engine>);
static_assert(!std::is_constructible_v<sized_engine, sized_engine&> && !std::is_move_constructible_v<late_engine>);

TEST_CASE_FIXTURE(engine_test, "an owner in dirty C memory is zeroed, aligned, tracked and exited once") {
  alignas(engine) unsigned char memory[sizeof(plain_engine)];
  std::memset(memory, 0xA5, sizeof memory);
  auto* placed = new (memory) plain_engine;
  CHECK(engines.was_zeroed);
  CHECK(static_cast<void*>(placed->get()) == memory);
  CHECK((**placed).self == (*placed)->self);
  CHECK_TRACKED(live("engine") == 1);
  std::destroy_at(placed);
  CHECK(engines.exits == 1);
}

TEST_CASE_FIXTURE(engine_test, "owners on the heap stay put while their vector grows") {
  std::vector<std::unique_ptr<sized_engine>> many;
  for (std::size_t size = 1; size <= 100; ++size) many.push_back(std::make_unique<sized_engine>(size));
  for (const auto& each : many) CHECK(reinterpret_cast<std::uintptr_t>(each->get()) % alignof(engine) == 0);
  CHECK_TRACKED(live("engine") == 100);
  many.clear();
  CHECK(engines.exits == 100);
}

struct vehicle {
  engine motor;
};
void vehicle_init(vehicle* made) { static_cast<void>(inner_engine{&made->motor, 1}.hand_over()); }
void vehicle_exit(vehicle* ended) { inner_engine::take_back(&ended->motor).reset(); }

TEST_CASE_FIXTURE(engine_test, "a struct and its first member are two records") {
  {
    const tenure::owner<vehicle, vehicle_init, vehicle_exit> car;
    CHECK_TRACKED(live("vehicle") == 1);
    CHECK_TRACKED(live("engine") == 1);
  }
  CHECK(engines.exits == 1);
}

TEST_CASE_FIXTURE(engine_test, "a failed init throws its status and errno, and nothing is exited") {
  try {
    const sized_engine refused{0};
    FAIL("the constructor returned");
  } catch (const tenure::init_error& error) {
    CHECK(error.status() == -7);
    CHECK(error.error() == EDOM);
    CHECK(std::string{error.what()} == "cannot initialise engine: status -7");
  }
  CHECK(engines.exits == 0);
}

TEST_CASE_FIXTURE(engine_test, "an optional owner can retry, and is zeroed each time") {
  late_engine late;
  CHECK(late.close() == 0);
  CHECK(late.init(0) == -7);
  CHECK(errno == EDOM);
  CHECK(!late);
  CHECK(late.get() == nullptr);
  CHECK(late.init(16) == 0);
  CHECK(engines.was_zeroed);
  CHECK(late->size == 16);
  engines.exit_status = 5;
  CHECK(late.close() == 5);
  CHECK(!late);
  late.reset();
  CHECK(engines.exits == 1);
}

TEST_CASE_FIXTURE(engine_test, "a second init is misuse, and the first resource is still exited") {
  {
    late_engine late;
    CHECK(late.init(1) == 0);
    CHECK(late.init(2) == 0);
    CHECK(engines.exits == 1);
  }
  CHECK(engines.exits == 2);
  CHECK_TRACKED(misused_once("engine"));
}

struct must_close_kind : engine_kind {
  static constexpr bool close_after_failed_init = true;
};

TEST_CASE_FIXTURE(engine_test, "a kind that must be closed after a failed init is closed once") {
  CHECK_THROWS_AS(tenure::owner<must_close_kind>{0}, tenure::init_error);
  CHECK(engines.exits == 1);
  CHECK(tenure::optional_owner<must_close_kind>{}.init(0) == -7);
  CHECK(engines.exits == 2);
}

struct two_stage_kind : engine_kind {
  static int start(engine* made) {
    if (made->size == 3) throw std::runtime_error{"second stage"};
    return made->size == 2 ? -2 : 0;
  }
};

TEST_CASE_FIXTURE(engine_test, "with two stages, only a finished first stage is closed") {
  tenure::optional_owner<two_stage_kind> staged;
  CHECK(staged.init(0) == -7);
  CHECK(engines.exits == 0);
  CHECK(staged.init(2) == -2);
  CHECK(engines.exits == 1);
  CHECK_THROWS_AS(static_cast<void>(staged.init(3)), std::runtime_error);
  CHECK(engines.exits == 2);
  CHECK(!staged);
  CHECK(staged.init(1) == 0);
  staged.reset();
  CHECK(engines.exits == 3);
}

void engine_refuse(engine* /*made*/) { throw std::runtime_error{"refused"}; }

TEST_CASE_FIXTURE(engine_test, "an init that throws leaves no record") {
  CHECK_THROWS_AS((tenure::owner<engine, engine_refuse, engine_exit>{}), std::runtime_error);
  CHECK(engines.exits == 0);
}

TEST_CASE_FIXTURE(engine_test, "a busy optional owner keeps the resource and its first stack") {
  tenure::optional_owner<engine_kind> busy;
  CHECK(busy.init(1) == 0);
  const auto first = origin("engine");
  CHECK_TRACKED(!first.empty());
  engines.exit_status = EBUSY;
  CHECK(busy.close() == EBUSY);
  CHECK(busy);
  CHECK(origin("engine") == first);
  engines.exit_status = 0;
  CHECK(busy.close() == 0);
}

TEST_CASE_FIXTURE(engine_test, "only an exit rule makes a status a failure") {
  const close_failures failures;
  engines.exit_status = 9;
  { const sized_engine unjudged{1}; }
  CHECK(failures.seen.empty());
  { const tenure::owner<engine, engine_init, engine_exit, nullptr, tenure::zero_is_success> judged; }
  REQUIRE(failures.seen.size() == 1);
  CHECK(std::string{failures.seen[0].kind} == "engine");
  CHECK(failures.seen[0].status == 9);
}

TEST_CASE_FIXTURE(engine_test, "an embedded owner moves while its struct stays") {
  vehicle first{}, second{};
  inner_engine one{&first.motor, 1};
  inner_engine other;
  CHECK(other.init(&second.motor, 0) == -7);
  CHECK(!other);
  CHECK(other.init(&second.motor, 2) == 0);
  other = std::move(one);
  CHECK(engines.exits == 1);
  CHECK(other.get() == &first.motor);
  CHECK(other.release() == &first.motor);
  CHECK(live("engine") == 0);
  inner_engine adopted = inner_engine::adopt(&first.motor);
  CHECK_TRACKED(live("engine") == 1);
  CHECK(adopted.close() == 0);
  CHECK(engines.exits == 2);
}

int network_users = 0;
int network_start(long flags) { return flags < 0 ? 1 : (++network_users, 0); }
void network_stop() { --network_users; }

TEST_CASE_FIXTURE(watch, "a pair with no object is named after its init") {
  using network = tenure::owner<void, network_start, network_stop, tenure::zero_is_success>;
  {
    const network one{1};
    tenure::optional_owner<void, network_start, network_stop, tenure::zero_is_success> two;
    CHECK(two.init(2) == 0);
    CHECK_THROWS_AS(network{-1}, tenure::init_error);
    CHECK(network_users == 2);
    CHECK_TRACKED(live("network_start") == 2);
  }
  CHECK(network_users == 0);
}

using engine_array = engine[1];
engine* engine_init_and_return(engine* made) { return engine_init(made), made; }

TEST_CASE_FIXTURE(engine_test, "an array type decays as it does in C") {
  tenure::owner<engine_array, engine_init_and_return, engine_exit, tenure::always_succeeds> decayed;
  CHECK(decayed->self == decayed.get());
  CHECK_TRACKED(live("engine") == 1);
}

enum class outcome { bad = -1, none, good };
static_assert(tenure::zero_is_success(outcome::none) && !tenure::zero_is_success(true));
static_assert(tenure::nonzero_is_success("") && !tenure::nonzero_is_success(static_cast<int*>(nullptr)));
static_assert(tenure::nonnegative_is_success(0) && !tenure::nonnegative_is_success(outcome::bad));
static_assert(tenure::success_is<outcome::good>(outcome::good) && !tenure::success_is<1>(2U));

TEST_CASE_FIXTURE(engine_test, "the rule decides, not the number") {
  using odd = tenure::owner<engine, engine_start, engine_exit, tenure::success_is<-7>>;
  CHECK_NOTHROW(odd{0});
  CHECK_THROWS_AS(odd{1}, tenure::init_error);
}

}  // namespace
