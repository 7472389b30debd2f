// Runs seeded random operations on real wrappers, and compares every check with a simple model.
// Usage: model_test [OPERATIONS [SEED]]
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <optional>
#include <random>
#include <tenure/tenure.hpp>
#include <thread>
#include <vector>

namespace {

thread_local bool refuses_to_close = false;

struct token_kind {
  using value_type = long;
  static constexpr const char* name = "token";
  static constexpr long invalid = -1;
  static int close(long) noexcept { return refuses_to_close ? 1 : 0; }
  static bool still_open(int status) noexcept { return status != 0; }
};
using token = tenure::handle<token_kind>;

struct state {
  long field;
};
void state_init(state*) {}
void state_exit(state*) {}
using state_owner = tenure::owner<state, state_init, state_exit>;

/// One live resource, as the model knows it.
struct fact {
  bool live;
  int thread;
  unsigned long time;
};

struct slot {
  token handle;
  long handed_over = -1;
  std::unique_ptr<state_owner> owner;
  char* block = nullptr;
  std::size_t block_size = 0;
  fact of_handle{}, of_handed_over{}, of_owner{}, of_block{};
};

struct open_check {
  std::unique_ptr<tenure::leak_check> check;
  bool own_thread_only;
  unsigned long time;
};

class machine {
 public:
  explicit machine(unsigned seed) : random_(seed) {}

  /// Two other threads each get half of the slots at times, so resources cross threads and change at once.
  bool run(unsigned long operations) {
    for (unsigned long done = 0; done < operations;) {
      const auto count = static_cast<unsigned>(1 + random_() % 400);
      if (random_() % 8 == 0) {
        const auto first_seed = random_(), second_seed = random_();
        std::thread first([&] { operate(1, 0, slot_count / 2, count, first_seed); });
        std::thread second([&] { operate(2, slot_count / 2, slot_count / 2, count, second_seed); });
        first.join();
        second.join();
        done += count;
      } else {
        operate(0, 0, slot_count, count, random_());
      }
      done += count;
      if (!change_checks()) return false;
    }
    for (slot& each : slots_) clear(each);
    for (const open_check& each : checks_) {
      if (!agrees(each)) return false;
    }
    std::printf("%lu operations, %lu checks, %lu records seen: the model agrees\n", operations, compared_, seen_);
    return seen_ != 0;
  }

 private:
  static constexpr std::size_t slot_count = 64;

  static void clear(slot& at) {
    at.handle.reset();
    if (at.handed_over != -1) token::take_back(at.handed_over).reset();
    if (at.block != nullptr) tenure::allocator<char>().deallocate(at.block, at.block_size);
    at = {};
  }

  void operate(int thread, std::size_t first, std::size_t size, unsigned count, std::mt19937::result_type seed) {
    std::minstd_rand random(seed);
    const fact now{true, thread, time_};
    for (unsigned i = 0; i < count; ++i) {
      slot &at = slots_[first + random() % size], &other = slots_[first + random() % size];
      switch (random() % 10) {
        case 0:
          at.handle.reset(next_value_++);
          at.of_handle = now;
          break;
        case 1:
          at.handle = std::move(other.handle);
          if (&at != &other) at.of_handle = std::exchange(other.of_handle, {});
          break;
        case 2:
          at.handle.release();
          at.of_handle = {};
          break;
        case 3:
          refuses_to_close = random() % 2 == 0;
          if (at.handle.close() == 0) at.of_handle = {};
          refuses_to_close = false;
          break;
        case 4: {
          token back = at.handed_over != -1 ? token::take_back(at.handed_over) : token();
          at.handed_over = at.handle.hand_over();
          at.handle = std::move(back);
          std::swap(at.of_handle, at.of_handed_over);
          break;
        }
        case 5:
          at.owner = std::make_unique<state_owner>();
          at.of_owner = now;
          break;
        case 6:
          if (at.block != nullptr) break;
          at.block = tenure::allocator<char>().allocate(at.block_size = 1 + random() % 2000);
          at.of_block = now;
          break;
        case 7: {
          const tenure::keep_scope keeping;
          at.owner = std::make_unique<state_owner>();
          at.of_owner = {};
          break;
        }
        default: clear(at);
      }
    }
  }

  /// Checks begin and end in any order.
  bool change_checks() {
    const std::size_t choice = random_() % 12;
    if (choice >= checks_.size()) {
      if (checks_.size() == 4) return true;
      const bool own_thread_only = random_() % 3 == 0;
      checks_.push_back(
          {std::make_unique<tenure::leak_check>(own_thread_only ? tenure::threads::current : tenure::threads::all),
           own_thread_only, ++time_});
      return true;
    }
    if (!agrees(checks_[choice])) return false;
    if (random_() % 2 == 0) checks_.erase(checks_.begin() + static_cast<std::ptrdiff_t>(choice));
    return true;
  }

  bool agrees(const open_check& open) {
    tenure::amount expected;
    const auto add = [&](const fact& known, std::size_t bytes) {
      if (!known.live || known.time < open.time || (open.own_thread_only && known.thread != 0)) return;
      ++expected.count;
      expected.bytes += bytes;
    };
    for (const slot& each : slots_) {
      add(each.of_handle, 0);
      add(each.of_handed_over, 0);
      add(each.of_owner, sizeof(state));
      add(each.of_block, each.block_size);
    }
    const tenure::report found = open.check->report();
    bool misused = false;
    for (const tenure::finding& each : found.findings) misused = misused || each.problem != tenure::problem::leak;
    ++compared_;
    seen_ += static_cast<unsigned long>(expected.count);
    if (found.lost.count == expected.count && found.lost.bytes == expected.bytes && !misused && found.gaps.empty())
      return true;
    std::fprintf(stderr, "the model has %llu records of %llu bytes, but the check says:\n%s",
                 static_cast<unsigned long long>(expected.count), static_cast<unsigned long long>(expected.bytes),
                 tenure::to_string(found).c_str());
    return false;
  }

  std::mt19937 random_;
  std::vector<slot> slots_{slot_count};
  std::vector<open_check> checks_;
  std::atomic<long> next_value_{0};
  unsigned long time_ = 0, compared_ = 0, seen_ = 0;
};

}  // namespace

int main(int count, char** arguments) {
  const unsigned long operations = count > 1 ? std::strtoul(arguments[1], nullptr, 10) : 100000;
  const auto seed = static_cast<unsigned>(count > 2 ? std::strtoul(arguments[2], nullptr, 10) : 1);
  tenure::configure("symbolizer=none:depth=8");
  return machine(seed).run(operations) ? 0 : 1;
}
