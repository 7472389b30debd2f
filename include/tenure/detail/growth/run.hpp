// Decides, cycle by cycle, whether check_growth goes on.
#pragma once

#include <tenure/detail/growth/limits.hpp>
#include <tenure/detail/growth/log.hpp>
#include <tenure/growth.hpp>

TENURE_DETAIL_OPEN(detail)

/// Ends a run while the process still has half of what it had left after the first cycle.
class exhaustion_guard {
 public:
  /// What has been gained since the first cycle. A few cycles are allowed any amount.
  std::uint64_t bytes_gained(const growth_log& log) const noexcept {
    return log.cycles() >= 8 ? excess(log.latest().total().bytes, first_.bytes) : 0;
  }

  /// What is running out, if anything.
  std::string shortage(const growth_log& log) {
    // Beyond these a count is slow, and no cache is that large. A thread also keeps 8 MiB of address space.
    constexpr std::uint64_t most_descriptors = 16384, most_threads = 512, most_mappings = 32768;
    const inventory& live = log.latest();
    const use now{live.total(descriptor_type).count, live.total(key_type).count, live.total(thread_type).count,
                  live.total(mapping_type).count,    live.total().bytes,         memory_in_use()};
    if (log.cycles() <= 1) first_ = now;
    const auto half_gone = [](std::uint64_t before, std::uint64_t after, std::uint64_t limit, std::uint64_t most) {
      return after > before && after - before >= std::min(excess(limit, before), most) / 2;
    };
    constexpr std::uint64_t any = system_limits::none;
    if (half_gone(first_.descriptors, now.descriptors, limits_.descriptors, most_descriptors)) return "descriptors";
    if (half_gone(first_.keys, now.keys, limits_.keys, any)) return "thread-specific keys";
    if (half_gone(first_.threads, now.threads, limits_.threads, most_threads)) return "threads";
    if (half_gone(first_.mappings, now.mappings, any, most_mappings)) return "mappings";
    registry& state = *the_registry();
    if (log.cycles() <= 1) store_relaxed(state.refused, 0);
    const type_id refused = load_relaxed(state.refused);
    for (type_id type = descriptor_type; type <= last_raw_type; ++type) {
      const object_kind* kind = load_acquire(state.types[type].object);
      if (kind == nullptr && type != descriptor_type) continue;
      const std::uint64_t count = live.total(type).count;
      if (log.cycles() <= 1) first_counts_[type] = count;
      const std::uint64_t most = type == refused ? 1 : kind != nullptr ? kind->most : 0;
      if (most != 0 && excess(count, first_counts_[type]) >= most) return phrase::plural(state.types[type].name);
    }
    if (half_gone(first_.memory.mapped, now.memory.mapped, limits_.address_space, any)) return "address space";
    // Other processes need memory too, so half of it counts as taken.
    if (half_gone(first_.memory.resident, now.memory.resident, any, limits_.memory / 2)) return "memory";
    return {};
  }

 private:
  struct use {
    std::uint64_t descriptors, keys, threads, mappings, bytes;
    memory_use memory;
  };

  const system_limits limits_ = limits_of_process();
  use first_{};
  std::uint64_t first_counts_[last_raw_type + 1] = {};
};

/// One line that is rewritten in place, on a terminal only, once a run has taken a second.
class progress_line {
 public:
  progress_line(const settings& options, bool wanted) noexcept
      : options_(options), wanted_(wanted && host::is_terminal(options.errors.descriptor())) {}
  progress_line(const progress_line&) = delete;
  progress_line& operator=(const progress_line&) = delete;
  ~progress_line() { write(""); }

  bool is_due(std::uint64_t elapsed) const noexcept { return wanted_ && elapsed >= due_; }

  void show(std::uint64_t elapsed, std::uint64_t cycles, std::uint64_t rising) {
    due_ = elapsed + 250;
    shown_ = true;
    write(join({"tenure: cycle ", decimal(cycles), ", ", decimal(elapsed / 1000), " s, ",
                phrase::counted(rising, "site"), " not level yet"}));
  }

 private:
  void write(std::string_view text) const noexcept {
    const errno_keeper keep_errno;
    if (!shown_) return;
    host::write_all(options_.errors.descriptor(), "\r\033[K", options_.write_timeout);
    host::write_all(options_.errors.descriptor(), text, options_.write_timeout);
  }

  const settings& options_;
  const bool wanted_;
  bool shown_ = false;
  std::uint64_t due_ = 1000;  // ms
};

/// Call all but end_cycle through as_internal_work, since they allocate.
class growth_run {
 public:
  growth_run(thread_state& own, const growth_options& limits, std::uintptr_t resume_pc)
      : state_(*own.home),
        limits_(limits),
        resume_pc_(resume_pc),
        log_(own, limits.warm_up),

        progress_(state_.options, limits.progress) {}

  /// True if goes_on must be asked.
  bool end_cycle() noexcept { return log_.end_cycle() || is_at_limit() || progress_.is_due(elapsed()); }

  bool goes_on() {
    log_.count();
    const bool at_limit = is_at_limit();
    if ((at_limit && unsettled() != 0) || is_cut_short()) let_threads_finish();
    if (is_cut_short() || at_limit) return false;
    if (progress_.is_due(elapsed())) progress_.show(elapsed(), log_.cycles(), unsettled());
    if (log_.measured_cycles() < std::max(limits_.min_cycles, next_look_)) return true;
    next_look_ = log_.measured_cycles() + log_.measured_cycles() / 8;
    // A quick body runs longer, since a deque or a pool takes a new chunk only once in hundreds of cycles.
    if (unsettled() == 0) return log_.cycles() / 10 < limits_.min_cycles && elapsed() < max_milliseconds_ / 50;
    if (log_.cycles() < next_scan_) return true;
    next_scan_ = 4 * log_.cycles();
    log_.scan(resume_pc_);
    return unsettled() != 0;
  }

  void conclude(report& result) {
    const char* const option = !shortage_.empty()                                    ? nullptr
                               : passed_max_bytes_                                   ? "max_bytes"
                               : log_.cycles() < limits_.max_cycles && is_at_limit() ? "max_seconds"
                                                                                     : "max_cycles";
    const std::string advice = option != nullptr ? join({"raise ", option}) : "do less in a cycle";
    log_.conclude(result, limits_.min_cycles, !shortage_.empty() || passed_max_bytes_, advice, resume_pc_);
    if (!shortage_.empty()) {
      result.notes.push_back(join({"the run ended because the process would have run out of ", shortage_}));
    } else if (passed_max_bytes_ || is_at_limit()) {
      result.notes.push_back(
          join({"the run ended because ", passed_max_bytes_ ? "growth passed " : "it reached ", option}));
      const auto may_be_cache = [](const finding& each) { return each.fails && !each.chain.empty(); };
      if (std::none_of(result.findings.begin(), result.findings.end(), may_be_cache)) return;
      result.notes.push_back("a cache that takes longer than this run to fill looks like growth: if it is one, " +
                             advice);
    }
  }

 private:
  std::uint64_t elapsed() const noexcept { return milliseconds_now() - started_; }
  std::size_t unsettled() const { return log_.unsettled(limits_.min_cycles); }
  bool is_cut_short() {
    shortage_ = guard_.shortage(log_);
    passed_max_bytes_ = guard_.bytes_gained(log_) > limits_.max_bytes;
    return !shortage_.empty() || passed_max_bytes_;
  }

  bool is_at_limit() const noexcept { return log_.cycles() >= limits_.max_cycles || elapsed() >= max_milliseconds_; }

  std::uint64_t running_threads() const noexcept {
    const section inside(*this_thread_state());
    const record_access access(inside);
    std::uint64_t running = 0;
    state_.records.for_each([&](const record& each) {
      running += each.type == thread_type && !each.has(record::ended) ? 1U : 0U;
      return false;
    });
    return running;
  }

  /// Detached threads and queued work may only be lagging behind a quick body. Waits while what is live falls.
  void let_threads_finish() {
    constexpr std::uint64_t crowd = 16;
    if (load_relaxed(state_.thread_count) <= 1) return;
    const std::uint64_t grace = state_.options.thread_grace, began = milliseconds_now();
    std::uint64_t least = log_.latest().total().count;
    std::uint64_t deadline = began + (running_threads() >= crowd ? 5 * grace : grace);
    while (milliseconds_now() < std::min(deadline, began + 10 * grace)) {
      sleep_microseconds(10000);
      log_.count();
      if (log_.latest().total().count >= least) continue;
      least = log_.latest().total().count;
      deadline = milliseconds_now() + (running_threads() >= crowd ? 5 * grace : grace / 4);
    }
  }

  registry& state_;
  const growth_options limits_;
  const std::uint64_t max_milliseconds_ = in_milliseconds(limits_.max_seconds);
  const std::uintptr_t resume_pc_;
  growth_log log_;
  exhaustion_guard guard_;
  progress_line progress_;
  const std::uint64_t started_ = milliseconds_now();
  std::uint64_t next_look_ = 0, next_scan_ = 0;
  std::string shortage_;
  bool passed_max_bytes_ = false;
};

TENURE_DETAIL_CLOSE
