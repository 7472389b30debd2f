#include <set>
#include <stdexcept>
#include <unordered_set>

#include "tickets.hpp"

namespace {

static_assert(sizeof(owned_ticket) == sizeof(void*) && sizeof(tenure::handle<ticket_kind>) == sizeof(void*));
static_assert(sizeof(slot) == sizeof(int));
static_assert(std::is_nothrow_move_constructible_v<slot> && !std::is_copy_constructible_v<slot>);
static_assert(!std::is_convertible_v<int, slot> && !std::is_convertible_v<slot, int>);

TEST_CASE_FIXTURE(ticket_test, "a handle closes once, wherever it has moved") {
  owned_ticket first{ticket_new(1)};
  owned_ticket second{std::move(first)};
  CHECK(!first);  // NOLINT(bugprone-use-after-move): a moved-from handle is empty.
  CHECK(second->number == (*second).number);
  CHECK_TRACKED(live("ticket") == 1);
  second = owned_ticket{ticket_new(2)};
  CHECK(closed({1}));
  second.reset(ticket_new(3));
  CHECK(closed({1, 2}));
  second = {};
  CHECK(closed({1, 2, 3}));
}

TEST_CASE_FIXTURE(ticket_test, "zero is a value, and every stated invalid value is not") {
  using picky = tenure::handle<int, slot_free, -1, -2>;
  CHECK(picky{}.get() == -1);
  CHECK(!picky{-1});
  CHECK(!picky{-2});
  CHECK(picky{-2} == picky{});
  {
    const picky zero{0};
    CHECK_TRACKED(live("slot_free") == 1);
  }
  CHECK(closed({0}));

  using cast = tenure::handle<ticket*, ticket_free, -1>;
  CHECK(reinterpret_cast<std::intptr_t>(cast{}.get()) == -1);
  CHECK(!cast{nullptr});
}

struct seat {
  short row, place;
};
struct seat_kind {
  using value_type = seat;
  static constexpr seat invalid{-1, -1};
  static void close(seat freed) { tickets.closed.push_back(freed.row * 10 + freed.place); }
};

TEST_CASE_FIXTURE(ticket_test, "a small struct is a value too") {
  {
    const tenure::handle<seat_kind> left{seat{1, 2}}, right{seat{2, 1}}, none;
    CHECK(left->place == 2);
    CHECK(left != right);
    CHECK(!none);
    CHECK_TRACKED(live("seat") == 2);
  }
  CHECK(closed({21, 12}));
}

TEST_CASE_FIXTURE(ticket_test, "handles compare and hash") {
  std::set<slot> sorted;
  std::unordered_set<slot> hashed;
  for (const int number : {3, 1, 2}) {
    sorted.emplace(number);
    hashed.emplace(number + 10);
  }
  const slot &least = *sorted.begin(), &most = *sorted.rbegin();
  CHECK((least == 1 && 3 == most && least != 3 && 1 != most));
  CHECK((least < most && least <= most && most > least && most >= least && slot{} < least));
  CHECK(hashed.size() == 3);
  CHECK(hashed.count(*hashed.begin()) == 1);
  CHECK(std::hash<slot>{}(least) != std::hash<slot>{}(most));
  CHECK(owned_ticket{} == nullptr);
}

TEST_CASE_FIXTURE(ticket_test, "a value adopted twice is misuse with both stacks") {
  {
    const slot first{4};
    const slot second{4};
  }
  CHECK_TRACKED(misused_once("slot_free"));
}

TEST_CASE_FIXTURE(ticket_test, "only a value adopted twice comes with advice on sharing") {
  { const slot first{4}, second{4}; }
  slot::take_back(77).reset();
  const std::vector<tenure::finding> found = misuses();
  CHECK_TRACKED(found.size() == 2);
  for (const tenure::finding& each : found) {
    const bool twice = each.detail == "adopted twice";
    CHECK((each.reason.find("reference") != std::string::npos) == twice);
    CHECK((each.reason.find("repeats") != std::string::npos) == twice);
  }
}

TEST_CASE_FIXTURE(ticket_test, "closing what was never handed over is misuse") {
  slot::take_back(77).reset();
  CHECK(closed({77}));
  CHECK_TRACKED(misuses().size() == 1);
}

struct shared_slot_kind {
  using value_type = int;
  static constexpr const char* name = "shared slot";
  static constexpr int invalid = -1;
  static constexpr bool repeats = true;
  static constexpr auto close = slot_free;
};

TEST_CASE_FIXTURE(ticket_test, "a kind that repeats closes each copy of a value") {
  tenure::handle<shared_slot_kind> first{4}, second{4};
  swap(first, second);
  first.reset(4);
  CHECK(closed({4}));
  CHECK_TRACKED(live("shared slot") == 2);
}

struct garbage_kind : ticket_kind {
  static int init(ticket** opened) {
    *opened = reinterpret_cast<ticket*>(0xBAD);
    return -1;
  }
};

struct half_open_kind : ticket_kind {
  static constexpr bool close_after_failed_init = true;
  static int init(ticket** opened, int number) {
    ticket_open(opened, number);
    errno = EACCES;
    return 14;
  }
};

struct mounted_kind : ticket_kind {
  static int start(ticket* opened) { return opened->number == 13 ? -13 : 0; }
};

TEST_CASE_FIXTURE(ticket_test, "the garbage of a failed init is never closed") {
  tenure::handle<garbage_kind> refused;
  CHECK(refused.init() == -1);
  CHECK(refused.get() == nullptr);
  CHECK(closed({}));
}

TEST_CASE_FIXTURE(ticket_test, "what a failed init leaves open is closed once and never looks open") {
  tenure::handle<half_open_kind> refused;
  const int status = refused.init(5);
  const int error = errno;
  CHECK(status == 14);
  CHECK(error == EACCES);
  CHECK(!refused);
  CHECK(refused.init(0) == 14);
  CHECK(closed({5}));
}

TEST_CASE_FIXTURE(ticket_test, "a failed second stage closes the first, and a retry works") {
  tenure::handle<mounted_kind> volume;
  CHECK(volume.init(0) == -1);
  CHECK(volume.init(13) == -13);
  CHECK(!volume);
  CHECK(volume.init(1) == 0);
  CHECK(volume.init(2) == 0);
  CHECK(closed({13, 1}));
  CHECK_TRACKED(live("ticket") == 1);
}

TEST_CASE_FIXTURE(ticket_test, "a close that fails with the resource gone is not retried") {
  const close_failures failures;
  tickets.status = EINTR;
  tenure::handle<ticket_kind> explicitly{ticket_new(1)};
  const int status = explicitly.close();
  const int error = errno;
  CHECK(status == EINTR);
  CHECK(error == ERANGE);
  CHECK(!explicitly);
  CHECK(failures.seen.empty());
  { const tenure::handle<int, slot_free, -1, tenure::zero_is_success> implicitly{2}; }
  CHECK(closed({1, 2}));
  REQUIRE(failures.seen.size() == 1);
  CHECK(std::string{failures.seen[0].kind} == "slot_free");
  CHECK(!failures.seen[0].still_open);
}

TEST_CASE_FIXTURE(ticket_test, "a busy handle keeps the resource and its first stack") {
  tenure::handle<ticket_kind> busy{ticket_new(1)};
  const auto first = origin("ticket");
  CHECK_TRACKED(!first.empty());
  tickets.status = EBUSY;
  CHECK(busy.close() == EBUSY);
  CHECK(busy);
  CHECK(origin("ticket") == first);
  tickets.status = 0;
}

TEST_CASE_FIXTURE(ticket_test, "a busy close during unwinding reaches the handler and stays a leak") {
  const close_failures failures;
  ticket* raw = ticket_new(1);
  try {
    const tenure::handle<ticket_kind> busy{raw};
    tickets.status = EBUSY;
    throw std::runtime_error{"unwinding"};
  } catch (const std::runtime_error&) {
    tickets.status = 0;
  }
  REQUIRE(failures.seen.size() == 1);
  CHECK(failures.seen[0].status == EBUSY);
  CHECK(failures.seen[0].error == ERANGE);
  CHECK(failures.seen[0].still_open);
  CHECK_TRACKED(live("ticket") == 1);
  tenure::handle<ticket_kind>::take_back(raw).reset();
}

struct quiet_kind {
  using value_type = ticket*;
  static constexpr auto close = ticket_free;
  static constexpr bool keeps_errno = true;
};

TEST_CASE_FIXTURE(ticket_test, "errno survives the registry, stack capture and a destructor's closer") {
  ticket *first = ticket_new(1), *second = ticket_new(2);
  errno = EDOM;
  {
    tenure::handle<ticket_kind> judged{first};
    const auto moved = std::move(judged);
    const tenure::handle<quiet_kind> asked{second};
  }
  const int error = errno;
  CHECK(error == EDOM);
}

TEST_CASE_FIXTURE(ticket_test, "self-move, self-swap and reset to the same value change nothing") {
  owned_ticket held{ticket_new(1)};
  owned_ticket& same = held;
  const auto first = origin("ticket");
  held = std::move(same);
  held.swap(held);
  held.reset(held.get());
  CHECK(held->number == 1);
  CHECK(closed({}));
  CHECK(origin("ticket") == first);
}

struct node;
void node_free(node* freed);
struct node {
  int number;
  tenure::handle<node*, node_free> next;
};
void node_free(node* freed) {
  tickets.closed.push_back(freed->number);
  delete freed;
}

TEST_CASE_FIXTURE(ticket_test, "a list can be walked by assigning from its own node") {
  tenure::handle<node*, node_free> list;
  for (int number = 1; number <= 3; ++number) {
    node* front = new node{number, std::move(list)};
    list = tenure::handle<node*, node_free>{front};
  }
  while (list) list = std::move(list->next);
  CHECK(closed({3, 2, 1}));
}

void meddling_free(int number);
tenure::handle<int, meddling_free, -1> meddled;
void meddling_free(int number) {
  const slot another{number + 100};
  CHECK(!meddled);
  meddled.reset();
  if (number == 1) meddled.reset(2);
}

TEST_CASE_FIXTURE(ticket_test, "a closer may touch its own handle and acquire more") {
  meddled.reset(1);
  meddled.reset();
  CHECK(meddled == 2);
  meddled.reset();
  CHECK(closed({101, 102}));
}

TEST_CASE_FIXTURE(ticket_test, "a handler may acquire, check for leaks and replace itself") {
  const auto previous = tenure::set_failed_close_handler([](const tenure::failed_close& /*failure*/) {
    tenure::leak_check inner;
    slot{9}.reset();
    CHECK(inner.report().verdict() != tenure::verdict::failed);
    tenure::set_failed_close_handler(nullptr);
  });
  tickets.status = EIO;
  tenure::handle<ticket_kind>{ticket_new(1)}.reset();
  CHECK(closed({1, 9}));
  CHECK((tenure::set_failed_close_handler(previous) == previous));
}

}  // namespace
