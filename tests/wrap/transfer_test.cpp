// Parents, out-parameters, hand-over and references.
#include <stdexcept>
#include <tenure/owner.hpp>
#include <tenure/reference.hpp>
#include <unordered_set>

#include "tickets.hpp"

namespace {

struct stub_kind {
  using value_type = int;
  using parent = owned_ticket;
  static constexpr const char* name = "stub";
  static constexpr int invalid = 0;
  static void init(int* made, ticket* from, int number) { *made = from->number + number; }
  static void close(ticket* /*from*/, int number) { tickets.closed.push_back(-number); }
};
using stub = tenure::handle<stub_kind>;

struct booking {
  owned_ticket parent;
  stub child;
};

booking book(int number) {
  owned_ticket parent{ticket_new(number)};
  stub child{parent, number};
  return {std::move(parent), std::move(child)};
}

TEST_CASE_FIXTURE(ticket_test, "a parent may move while it has children") {
  book(1);
  CHECK(closed({-1, 1}));
}

TEST_CASE_FIXTURE(ticket_test, "equal child values under two parents are two resources") {
  const owned_ticket left{ticket_new(1)}, right{ticket_new(2)};
  const stub first{left, 7};
  stub second;
  second.init(right, 5);
  CHECK(first.get() == second.get());
  CHECK(first != second);
  CHECK_TRACKED(live("stub") == 2);
  second.reset(left.get(), 8);
  CHECK(closed({-7}));
}

TEST_CASE_FIXTURE(ticket_test, "a parent closed before its child is misuse with both stacks") {
  SUBCASE("directly") {
    booking made = book(1);
    made.parent.reset();
  }
  SUBCASE("by assigning {} to an aggregate") {
    booking made = book(1);
    made = {};
  }
  SUBCASE("by erasing from a vector") {
    std::vector<booking> made;
    made.push_back(book(1));
    made.push_back(book(2));
    made.erase(made.begin());
  }
  CHECK(tickets.closed[0] == 1);
  CHECK(tickets.closed[1] == -1);
  CHECK_TRACKED(misused_once("ticket"));
}

TEST_CASE_FIXTURE(ticket_test, "releasing a parent, or a child that its pool frees, is no misuse") {
  booking first = book(1), second = book(2);
  ticket* raw = first.parent.release();
  first.child.reset();
  ticket_free(raw);
  second.child.release();
  second.parent.reset();
  CHECK(closed({-1, 1, 2}));
}

void desk_init(ticket* /*desk*/) {}
using desk = tenure::optional_owner<ticket, desk_init, desk_init>;

template <class Parent>
struct stub_under : stub_kind {
  using parent = Parent;
};

TEST_CASE_FIXTURE(ticket_test, "an owner can be a parent, and so can something unwrapped") {
  {
    desk front;
    front.init();
    const tenure::handle<stub_under<ticket*>> unchecked{front.get(), 1};
    const tenure::handle<stub_under<desk>> checked{front, 2};
    front.reset();
  }
  CHECK_TRACKED(misused_once("ticket"));
}

TEST_CASE_FIXTURE(ticket_test, "an out-parameter's value is there in the same expression") {
  owned_ticket held;
  const bool seen = ticket_open(held.out(), 1) == 0 && held && held->number == 1;
  CHECK(seen);
  CHECK_TRACKED(live("ticket") == 1);

  const owned_ticket moved = ticket_open(held.out(), 2) == 0 ? std::move(held) : owned_ticket{};
  CHECK(moved->number == 2);
  CHECK_TRACKED(live("ticket") == 1);

  owned_ticket twice;
  const bool gone = ticket_open(twice.out(), 3) == 0 && ticket_open(twice.out(), 4) == 0 && twice.close() == 0;
  CHECK(gone);
  CHECK(closed({1, 3, 4}));
}

TEST_CASE_FIXTURE(ticket_test, "an untouched output leaves the handle empty") {
  owned_ticket held{ticket_new(1)};
  CHECK(ticket_open(held.out(), 0) == -1);
  CHECK(!held);
  CHECK(closed({1}));
}

TEST_CASE_FIXTURE(ticket_test, "an out-parameter can be void**, or a number under a parent") {
  owned_ticket held;
  [](void** made) { *made = ticket_new(6); }(held.out());
  CHECK(held->number == 6);
  stub child;
  stub_kind::init(child.out(held), held.get(), 1);
  CHECK(child == 7);
  CHECK_TRACKED(live("stub") == 1);
}

int refuse() { throw std::runtime_error{"argument"}; }

TEST_CASE_FIXTURE(ticket_test, "a throw beside an out-parameter loses nothing") {
  owned_ticket held;
  struct call {
    ticket** first;
    int later;
  };
  CHECK_THROWS_AS(static_cast<void>(call{held.out(), refuse()}), std::runtime_error);
  CHECK(!held);
  CHECK_THROWS_AS(ticket_open(held.out(), 1) == 0 ? refuse() : 0, std::runtime_error);
  CHECK(held->number == 1);
  CHECK_TRACKED(live("ticket") == 1);
}

void renumber(int* number, int replacement) { *number = replacement; }

TEST_CASE_FIXTURE(ticket_test, "inout follows a value that is kept, replaced or freed") {
  slot held{1};
  const auto first = origin("slot_free");
  renumber(held.inout(), 1);
  CHECK(origin("slot_free") == first);
  renumber(held.inout(), 2);
  CHECK_TRACKED(origin("slot_free") != first);
  CHECK_TRACKED(live("slot_free") == 1);
  renumber(held.inout(), -1);
  CHECK(!held);
  CHECK(closed({}));
}

TEST_CASE_FIXTURE(ticket_test, "release_to gives the value up only if the call took it") {
  slot held{1};
  const auto first = origin("slot_free");
  CHECK(held.release_to([](int number) { return -number; }, tenure::nonnegative_is_success) == -1);
  CHECK_THROWS_AS(held.release_to([](int) { return refuse(); }, tenure::nonnegative_is_success), std::runtime_error);
  CHECK(held == 1);
  CHECK(origin("slot_free") == first);
  CHECK(held.release_to([](int number) { return number; }, tenure::nonnegative_is_success) == 1);
  CHECK(!held);
  CHECK(closed({}));
}

TEST_CASE_FIXTURE(ticket_test, "a value stays tracked while a C callback has it") {
  owned_ticket held{ticket_new(1)};
  const auto first = origin("ticket");
  void* context = held.hand_over();
  CHECK(!held);
  CHECK_TRACKED(live("ticket") == 1);
  const owned_ticket back = owned_ticket::take_back(static_cast<ticket*>(context));
  CHECK(origin("ticket") == first);
  CHECK(closed({}));
}

void ticket_ref(ticket* counted) { ++counted->number; }
void ticket_unref(ticket* counted) { --counted->number; }
using ticket_reference = tenure::reference<ticket*, ticket_ref, ticket_unref>;
static_assert(sizeof(ticket_reference) == sizeof(void*));
static_assert(std::is_nothrow_move_constructible_v<ticket_reference>);

TEST_CASE_FIXTURE(watch, "adopt takes a reference; retain and copies add one") {
  ticket object{1};
  {
    ticket_reference adopted = ticket_reference::adopt(&object);
    CHECK(object.number == 1);
    ticket_reference retained = ticket_reference::retain(&object);
    ticket_reference copy = adopted;
    const ticket_reference& same = copy;
    copy = same;
    copy = retained;
    CHECK(object.number == 3);
    CHECK((copy == adopted && copy == &object && !(copy < adopted) && ticket_reference{} < copy));
    CHECK(std::unordered_set<ticket_reference>{adopted, retained}.size() == 1);
    CHECK_TRACKED(live("ticket reference") == 3);
    retained = std::move(copy);
    ticket_unref(retained.release());
    CHECK(adopted->number == 1);
    CHECK(!ticket_reference::retain(nullptr));
  }
  CHECK(object.number == 0);
}

TEST_CASE_FIXTURE(watch, "of three references, the record that is left is the one never dropped") {
  ticket object{0};
  ticket_reference second = ticket_reference::retain(&object);
  const auto its_stack = origin("ticket reference");
  CHECK_TRACKED(!its_stack.empty());
  std::vector<ticket_reference> others{second};
  others.push_back(ticket_reference::retain(&object));
  swap(second, others[0]);
  swap(second, others[0]);
  ticket* with_c = second.hand_over();
  others.clear();
  CHECK(origin("ticket reference") == its_stack);
  ticket_reference::take_back(with_c).reset();
  CHECK(object.number == 0);
}

}  // namespace
