// What handles and references have in common with unique_ptr: nullptr, indexing, conversions and unusual closers.
#include <cstdlib>
#include <cstring>
#include <memory>
#include <optional>
#include <tenure/kinds/memory.hpp>
#include <tenure/reference.hpp>

#include "tickets.hpp"

// NOLINTBEGIN(bugprone-use-after-move): a moved-from wrapper is empty.
namespace {
namespace pointers {

struct opaque;
void opaque_free(opaque* /*freed*/) {}
using owned_opaque = tenure::handle<opaque*, opaque_free>;
using owned_block = tenure::handle<void*, free>;

struct label {
  long text[3];
};
struct labelled_ticket : label, ticket {};
struct plain_ticket : ticket {};
struct shared_ticket : virtual ticket {};

// These objects are on the stack, so a closer that gets the wrong address records the wrong number.
void punch(ticket* used) { tickets.closed.push_back(used->number); }
void punch_any(void* used) { punch(static_cast<ticket*>(used)); }
void add_user(ticket* used) { ++used->number; }
void drop_user(ticket* used) { --used->number; }

template <class T>
using punched = tenure::handle<T*, punch>;
template <class T>
using punched_any = tenure::handle<T*, punch_any>;
template <class T>
using counted = tenure::reference<T*, add_user, drop_user>;

template <class T>
struct child_kind {
  using value_type = T*;
  using parent = slot;
  static constexpr auto close = punch;
};
using child = tenure::handle<child_kind<ticket>>;

template <class Handle>
Handle nothing() {
  return nullptr;
}

static_assert(!std::is_convertible_v<std::nullptr_t, slot> && !std::is_convertible_v<ticket*, owned_ticket>);

TEST_CASE_FIXTURE(ticket_test, "nullptr makes, empties and equals an empty handle") {
  CHECK((!nothing<owned_ticket>() && !nothing<owned_opaque>() && !nothing<owned_block>()));
  owned_ticket held{ticket_new(1)};
  CHECK((held != nullptr && nullptr != held));
  held = nullptr;
  CHECK((held == nullptr && nullptr == held));
  held.reset(ticket_new(2));
  held.reset(nullptr);
  CHECK(closed({1, 2}));

  using cast = tenure::handle<ticket*, ticket_free, -1>;
  CHECK((!nothing<cast>() && nothing<cast>() == nullptr));
}

TEST_CASE_FIXTURE(ticket_test, "the other ways to write null stay unambiguous") {
  // NOLINTBEGIN(modernize-use-nullptr)
  CHECK((!owned_ticket{nullptr} && !owned_ticket{0} && !owned_ticket{NULL} && !owned_ticket({})));
  owned_ticket held{ticket_new(1)};
  held.reset(0);
  held.reset(ticket_new(2));
  held.reset({});
  held.reset(ticket_new(3));
  held = NULL;
  CHECK((held == 0 && held == NULL));
  // NOLINTEND(modernize-use-nullptr)
  CHECK(closed({1, 2, 3}));
}

TEST_CASE_FIXTURE(ticket_test, "nullptr needs no parent") {
  ticket first{1}, second{2};
  const slot parent{9};
  child held = nothing<child>();
  held.reset(parent, &first);
  held = nullptr;
  held.reset(parent, &second);
  held.reset(nullptr);
  CHECK(held == nullptr);
  CHECK(closed({1, 2}));
}

TEST_CASE_FIXTURE(watch, "nullptr drops a reference") {
  ticket object{0};
  counted<ticket> first = counted<ticket>::retain(&object), second = first, third = first;
  first = nullptr;
  second.reset(nullptr);
  third = {};
  CHECK(object.number == 0);
  CHECK((first == nullptr && nullptr == second && !nothing<counted<ticket>>()));
}

template <class Handle, class = void>
constexpr bool indexable = false;
template <class Handle>
constexpr bool indexable<Handle, std::void_t<decltype(std::declval<Handle&>()[0])>> = true;

static_assert(indexable<owned_ticket> && !indexable<owned_block> && !indexable<slot>);
static_assert(std::is_same_v<owned_ticket::pointer, ticket*> && std::is_same_v<owned_block::element_type, void>);
static_assert(std::is_same_v<counted<ticket>::pointer, ticket*> &&
              std::is_same_v<counted<ticket>::element_type, ticket>);

TEST_CASE_FIXTURE(watch, "a pointer handle can be indexed") {
  const tenure::handle<int*, free> numbers{static_cast<int*>(std::calloc(3, sizeof(int)))};
  numbers[2] = 7;
  CHECK(numbers.get()[2] == 7);
}

static_assert(!std::is_convertible_v<owned_ticket&, std::shared_ptr<ticket>>);
static_assert(!std::is_convertible_v<owned_ticket, std::shared_ptr<label>>);
static_assert(!std::is_convertible_v<owned_ticket, std::weak_ptr<ticket>>);
static_assert(!std::is_convertible_v<owned_ticket, std::optional<ticket>>);
static_assert(!std::is_convertible_v<owned_ticket, std::unique_ptr<ticket>>);

TEST_CASE_FIXTURE(ticket_test, "a shared_ptr keeps the stack, and its last copy closes once") {
  owned_ticket held{ticket_new(1)};
  const auto first = origin("ticket");
  CHECK_TRACKED(!first.empty());
  std::shared_ptr<ticket> shared = std::move(held);
  std::shared_ptr<ticket> copy = shared;
  const std::weak_ptr<ticket> observer = shared;
  shared.reset();
  CHECK((!held && copy->number == 1 && closed({})));
  CHECK(origin("ticket") == first);
  copy.reset();
  CHECK(closed({1}));
}

TEST_CASE_FIXTURE(ticket_test, "every way to make a shared_ptr takes a handle") {
  std::shared_ptr<const ticket> braced{owned_ticket{ticket_new(1)}};
  const std::shared_ptr<void> erased(owned_ticket{ticket_new(2)});
  braced = owned_ticket{ticket_new(3)};
  const std::shared_ptr<ticket[]> several = owned_ticket{ticket_new(4)};
  const std::shared_ptr<const int> number = slot{0};
  CHECK((braced->number == 3 && erased != nullptr && several[0].number == 4 && *number == 0));
  CHECK(closed({1}));

  const std::shared_ptr<ticket> empty = tenure::handle<ticket*, ticket_free, -1>{};
  const std::shared_ptr<opaque> incomplete = owned_opaque{};
  CHECK((empty == nullptr && empty.use_count() == 0 && incomplete.use_count() == 0));
}

struct self_aware : ticket, std::enable_shared_from_this<self_aware> {};

TEST_CASE_FIXTURE(ticket_test, "a shared_ptr holds one reference, and enables shared_from_this") {
  self_aware object = self_aware();
  std::shared_ptr<self_aware> shared = counted<self_aware>::retain(&object);
  CHECK(object.shared_from_this().use_count() == 2);
  CHECK(object.number == 1);
  shared.reset();
  CHECK(object.number == 0);
}

// Does what shared_ptr does when it cannot allocate.
template <class T>
struct failing_ptr {
  using weak_type = failing_ptr;
  failing_ptr() = default;
  template <class Deleter>
  failing_ptr(T* pointer, Deleter deleter) {
    deleter(pointer);
    throw std::bad_alloc{};
  }
};

TEST_CASE_FIXTURE(ticket_test, "a handle keeps its resource if sharing it throws") {
  owned_ticket held{ticket_new(1)};
  const auto first = origin("ticket");
  CHECK_THROWS_AS(static_cast<void>(failing_ptr<ticket>{std::move(held)}), std::bad_alloc);
  CHECK((held && closed({})));
  CHECK(origin("ticket") == first);
}

TEST_CASE_FIXTURE(ticket_test, "a child keeps its parent through an upcast and in a shared_ptr") {
  labelled_ticket object{{}, {1}};
  slot parent{9};
  child base = tenure::handle<child_kind<labelled_ticket>>{parent, &object};
  std::shared_ptr<ticket> shared = std::move(base);
  SUBCASE("the parent is closed first") {
    parent.reset();
    shared.reset();
    CHECK_TRACKED(misused_once("slot_free"));
  }
  SUBCASE("the child is closed first") {
    shared.reset();
    parent.reset();
    CHECK(closed({1, 9}));
  }
}

template <class From, class To>
constexpr bool refused = !std::is_constructible_v<To, From>;

static_assert(refused<punched<ticket>, punched<labelled_ticket>> && refused<punched<const ticket>, punched<ticket>>);
static_assert(refused<punched<plain_ticket>&, punched<ticket>> && refused<punched<plain_ticket>, owned_ticket>);
static_assert(refused<child, punched<const ticket>> && refused<tenure::handle<ticket_kind>, owned_ticket>);
static_assert(refused<counted<plain_ticket>, tenure::handle<ticket*, drop_user>>);
static_assert(refused<punched_any<labelled_ticket>, punched_any<ticket>>);
static_assert(refused<punched_any<ticket>, punched_any<labelled_ticket>>);
static_assert(refused<punched_any<const ticket>, punched_any<label>>);
static_assert(!std::is_convertible_v<punched_any<opaque>, punched_any<ticket>>);

TEST_CASE_FIXTURE(ticket_test, "an upcast adjusts the address and keeps the stack") {
  labelled_ticket object{{}, {1}};
  punched<labelled_ticket> derived{&object};
  const auto first = origin("pointers::labelled_ticket");
  CHECK_TRACKED(!first.empty());
  punched<ticket> base = std::move(derived);
  CHECK((!derived && base == &object && static_cast<void*>(base.get()) != &object));
  punched<const ticket> constant;
  constant = std::move(base);
  CHECK(origin("ticket") == first);
  CHECK(live("pointers::labelled_ticket") == 0);
  constant = punched<labelled_ticket>{};
  CHECK((constant == nullptr && closed({1})));
}

TEST_CASE_FIXTURE(ticket_test, "an upcast finds a virtual base, and does not adjust an invalid value") {
  shared_ticket object{};
  object.number = 5;
  punched<ticket>{punched<shared_ticket>{&object}}.reset();
  const tenure::handle<ticket*, punch, -1> empty = tenure::handle<shared_ticket*, punch, -1>{};
  CHECK((!empty && closed({5})));
}

TEST_CASE_FIXTURE(ticket_test, "a void* closer allows the conversions that keep the address") {
  plain_ticket object{{1}};
  punched_any<ticket> base = punched_any<plain_ticket>{&object};
  const auto first = origin("ticket");
  punched_any<opaque> foreign{std::move(base)};
  punched_any<void> erased = std::move(foreign);
  punched_any<const ticket> back{std::move(erased)};
  CHECK(origin("ticket") == first);
  back.reset();
  CHECK(closed({1}));

  using tenure::kinds::memory;
  const tenure::handle<memory<const char>> text = tenure::handle<memory<char>>{strdup("text")};
  CHECK(text[1] == 'e');
  CHECK_TRACKED(live("malloc memory") == 1);
}

TEST_CASE_FIXTURE(watch, "a reference upcasts by copy and by move") {
  labelled_ticket object{{}, {0}};
  {
    auto derived = counted<labelled_ticket>::retain(&object);
    const auto first = origin("pointers::labelled_ticket reference");
    CHECK_TRACKED(!first.empty());
    counted<ticket> copy = derived;
    CHECK((derived && copy == &object && object.number == 2));
    copy = std::move(derived);
    CHECK((!derived && object.number == 1));
    CHECK(origin("ticket reference") == first);
    const counted<const ticket> constant = copy;
    CHECK(counted<const ticket> { constant } -> number == 3);
  }
  CHECK(object.number == 0);
}

int ticket_clear(ticket** freed) { return ticket_free(std::exchange(*freed, nullptr)); }
void any_clear(void** freed) { punch_any(std::exchange(*freed, nullptr)); }

TEST_CASE_FIXTURE(ticket_test, "a closer may take the pointer's address") {
  tenure::handle<ticket*, ticket_clear> held{ticket_new(1)};
  held.reset(ticket_new(2));
  tickets.status = EIO;
  CHECK(held.close() == EIO);
  tenure::handle<const ticket*, ticket_clear>{ticket_new(3)}.reset();
  ticket object{4};
  tenure::handle<void*, any_clear>{&object}.reset();
  CHECK(closed({1, 2, 3, 4}));
}

const void* last_closed = nullptr;
void remember(void* value) { last_closed = value; }

TEST_CASE_FIXTURE(watch, "a void* closer gets the value, also of a pointer to const or to a pointer") {
  const char text[] = "text";
  tenure::handle<const char*, remember>{text}.reset();
  CHECK(last_closed == static_cast<const void*>(text));
  char* list[1] = {};
  tenure::handle<char**, remember>{list}.reset();
  CHECK(last_closed == static_cast<const void*>(list));
}

}  // namespace pointers
}  // namespace
// NOLINTEND(bugprone-use-after-move)
