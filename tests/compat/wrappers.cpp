// The wrappers, kinds, guards, tracked memory and test macros of release 0.1.
#include <doctest/doctest.h>
#include <fcntl.h>

#include <cstdlib>
#include <functional>
#include <string>
#include <tenure/doctest.hpp>
#include <tenure/failure.hpp>
#include <tenure/kinds/addresses.hpp>
#include <tenure/kinds/descriptor.hpp>
#include <tenure/kinds/directory.hpp>
#include <tenure/kinds/file.hpp>
#include <tenure/kinds/library.hpp>
#include <tenure/kinds/mapping.hpp>
#include <tenure/kinds/memory.hpp>
#include <tenure/kinds/pthread.hpp>
#include <tenure/pmr.hpp>
#include <tenure/success.hpp>
#include <tenure/tenure.hpp>
#include <tenure/usage.hpp>
#include <vector>

#if TENURE_TRACK != 1 || !defined(TENURE_SEPARATE_COMPILATION) || !defined(TENURE_VERSION)
#error "a public macro is missing"
#endif

namespace {

struct valve {
  int users;
};

int closes = 0;
tenure::failed_close last_failure{};

int valve_init(valve* made, int status) { return made->users = 1, status; }
int valve_exit(valve* /*made*/) { return ++closes, 0; }
void valve_ref(valve* shared) { ++shared->users; }
void valve_unref(valve* shared) { --shared->users; }
void library_start() {}
void library_stop() { ++closes; }
int number_close(int number) { return ++closes, number == 13 ? 5 : 0; }

using number = tenure::handle<int, number_close, -1, tenure::zero_is_success>;

struct channel_kind {
  using value_type = int;
  using parent = number;
  static constexpr const char* name = "channel";
  static constexpr int invalid = -1;
  static constexpr int init_failure = 12;
  static constexpr bool close_after_failed_init = true;
  [[maybe_unused]] static constexpr bool keeps_errno = true;
  static constexpr auto init_succeeded = tenure::success_is<0>;
  static constexpr auto close_succeeded = tenure::nonnegative_is_success;

  static int init(int* made, int /*parent*/, int status) { return *made = 40, status; }
  static int start(int /*channel*/) { return 0; }
  static int close(int /*parent*/, int /*channel*/) { return ++closes, 0; }
  static bool still_open(int status) { return status < 0; }
};

struct span {
  int first;
  long length;
};

struct span_kind {
  using value_type = span;
  static constexpr bool repeats = true;

  static span invalid() { return {-1, 0}; }
  static bool valid(span value) { return value.first >= 0; }
  static int key(span value) { return value.first; }
  static std::size_t size(span value) { return static_cast<std::size_t>(value.length); }
  static void close(span /*value*/) { ++closes; }
};

struct shared_valve_kind {
  using value_type = valve*;
  static void retain(valve* shared) { valve_ref(shared); }
  static void close(valve* shared) { valve_unref(shared); }
};

struct audio {
  static constexpr const char* name = "audio";
};

struct session : tenure::counted<session> {};

}  // namespace

TEST_CASE("owners") {
  closes = 0;
  using owned = tenure::owner<valve, valve_init, valve_exit, tenure::zero_is_success, tenure::always_succeeds>;
  {
    const tenure::owner<void, library_start, library_stop> library;
    owned first{0};
    CHECK(first.get()->users + first->users + (*first).users == 3);
  }
  CHECK(closes == 2);
  CHECK_THROWS_AS(owned{4}, tenure::init_error);
  const tenure::init_error error{"valve", 4, 5};
  CHECK((error.status() == 4 && error.error() == 5));

  tenure::optional_owner<valve, valve_init, valve_exit, tenure::zero_is_success> late;
  CHECK(late.init(4) == 4);
  CHECK_FALSE(late);
  CHECK(late.init(0) == 0);
  CHECK(late.close() == 0);
  late.reset();

  using embedded = tenure::embedded_owner<valve, valve_init, valve_exit, tenure::zero_is_success>;
  valve place{};
  embedded inner{&place, 0};
  embedded back = embedded::take_back(inner.hand_over());
  embedded adopted = embedded::adopt(back.release());
  CHECK(adopted.close() == 0);
  CHECK(adopted.init(&place, 0) == 0);
  adopted.reset();
  CHECK(closes == 5);
}

TEST_CASE("handles and kinds") {
  closes = 0;
  number first{1};
  number second;
  static_cast<int*>(second.out())[0] = 2;
  first.swap(second);
  CHECK((first == 2 && second != first && second < first && std::hash<number>{}(first) == std::hash<number>{}(first)));
  static_cast<int*>(first.inout())[0] = 3;
  first = number::take_back(first.hand_over());
  CHECK(first.release_to([](int value) { return value; }, tenure::nonzero_is_success) == 3);
  first.reset(4);
  CHECK(first.release() == 4);
  CHECK(closes == 0);
  {
    tenure::handle<channel_kind> child;
    CHECK(child.init(second, 3) == 3);
    CHECK(child.init(second, 0) == 0);
    CHECK(child.get() == 40);
    const tenure::handle<span_kind> one{span{1, 8}};
    const tenure::handle<span_kind> same{span{1, 8}};
  }
  CHECK(second.close() == 0);
  CHECK(closes == 5);

  const tenure::failed_close_handler before =
      tenure::set_failed_close_handler([](const tenure::failed_close& failure) { last_failure = failure; });
  errno = 0;
  number{13}.reset();
  tenure::set_failed_close_handler(before);
  CHECK((last_failure.kind != nullptr && last_failure.status == 5 && last_failure.error == 0));
  CHECK_FALSE(last_failure.still_open);
}

TEST_CASE("references") {
  using shared = tenure::reference<valve*, valve_ref, valve_unref>;
  valve object{1};
  shared first = shared::adopt(&object);
  shared second = first;
  const auto third = tenure::reference<shared_valve_kind>::retain(&object);
  CHECK((first == second && first->users == 3 && std::hash<shared>{}(first) == std::hash<shared>{}(second)));
  second = shared::take_back(second.hand_over());
  static_cast<valve**>(first.out())[0] = second.release();
  first.swap(second);
  second.reset();
  CHECK(third.get()->users == 1);
}

TEST_CASE("ready-made kinds") {
  namespace kinds = tenure::kinds;
  CHECK(tenure::handle<kinds::descriptor>{open("/dev/null", O_RDONLY)});
  CHECK(tenure::handle<kinds::file>{std::fopen("/dev/null", "r")});
  CHECK(tenure::handle<kinds::directory>{opendir("/")});
  CHECK(tenure::handle<kinds::memory<>>{std::malloc(8)});
  CHECK(tenure::handle<kinds::library>{dlopen(nullptr, RTLD_NOW)});
  CHECK(tenure::handle<kinds::mapping>{{mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096}});
  addrinfo hints{};
  hints.ai_flags = AI_NUMERICHOST;
  CHECK(tenure::handle<kinds::addresses>{}.init("127.0.0.1", nullptr, &hints) == 0);

  const tenure::owner<kinds::mutex> mutex;
  const tenure::owner<kinds::rwlock> rwlock;
  const tenure::owner<kinds::condition> condition;
  const tenure::owner<kinds::spinlock> spinlock;
  const tenure::owner<kinds::barrier> barrier{1U};
  const tenure::owner<kinds::thread_key> key;
  const tenure::owner<kinds::thread_attributes> for_thread;
  const tenure::owner<kinds::mutex_attributes> for_mutex;
  const tenure::owner<kinds::rwlock_attributes> for_rwlock;
  const tenure::owner<kinds::condition_attributes> for_condition;
  const tenure::owner<kinds::barrier_attributes> for_barrier;
  const tenure::owner<kinds::thread> thread{+[](void* argument) { return argument; }, nullptr, for_thread.get()};
}

TEST_CASE("guards") {
  std::string ran;
  {
    TENURE_DEFER { ran += 'd'; };
    const tenure::scope_success success{[&] { ran += 's'; }};
    const tenure::scope_fail fail{[&] { ran += 'f'; }};
    tenure::rollback undo{[&] { ran += 'r'; }};
    tenure::scope_exit early{[&] { ran += 'e'; }};
    tenure::scope_exit never{[&] { ran += 'n'; }};
    CHECK(undo.armed());
    undo.commit();
    early.run();
    never.dismiss();
  }
  CHECK(ran == "esd");
}

TEST_CASE("tracked memory") {
  const std::vector<char, tenure::allocator<char>> plain(3);
  const std::vector<char, tenure::named_allocator<char, audio>> named(5);
  CHECK(tenure::allocator<char, std::allocator<char>, audio>{}.upstream() == std::allocator<char>{});
  CHECK(tenure::usage_of().live_bytes == 3);
  const tenure::usage used = tenure::usage_of<audio>();
  CHECK((used.measured && used.live_count == 1 && used.peak_count == 1 && used.total_count == 1));
  CHECK((used.live_bytes == 5 && used.peak_bytes == 5 && used.total_bytes == 5));

  tenure::tracked_resource parser{"parser", std::pmr::new_delete_resource()};
  const std::pmr::vector<char> text(7, &parser);
  CHECK(parser.usage().live_bytes == 7);
  CHECK(parser.upstream_resource() == std::pmr::new_delete_resource());

  const session one;
  CHECK(tenure::usage_of<session>().live_count == 1);

  char slot[32] = {};
  tenure::track(slot, sizeof slot, "slot");
  CHECK(tenure::usage_of("slot").live_bytes == 32);
  tenure::untrack(slot, sizeof slot, "slot");
}

TEST_CASE("the assertion") {
  tenure::leak_check check;
  TENURE_CHECK_CLEAN(check);
  TENURE_CHECK_CLEAN(check.report());
}

TEST_CASE("an expected leak") {
  tenure::expect_leak();
  CHECK(number{21}.hand_over() == 21);
}

TEST_CASE("an ignored leak") {
  tenure::ignore_leaks();
  CHECK(number{22}.hand_over() == 22);
}
