// The recorder's thread, and what it asks the system about the process. Linux only.
#pragma once

#include <condition_variable>
#include <mutex>
#include <tenure/detail/record/channel.hpp>
#include <tenure/detail/registry/program_threads.hpp>

TENURE_DETAIL_OPEN(detail)

class rss_reader {
 public:
  void open() noexcept { file_.adopt(located_path("/proc/self/statm").open(O_RDONLY | O_CLOEXEC)); }
  void close() noexcept { file_.close(); }

  /// In bytes, or 0.
  std::uint64_t read() noexcept {
    if (file_.get() < 0) open();
    char buffer[256];
    const ssize_t size = pread(file_.get(), buffer, sizeof buffer, 0);
    std::string_view rest(buffer, size > 0 ? static_cast<std::size_t>(size) : 0);
    take_until(rest, ' ');
    std::uint64_t pages = 0;
    read_number(take_until(rest, ' '), pages);
    return pages * page_size();
  }

 private:
  side_descriptor file_;
};

/// A thread that no signal is delivered to, and the requests that other threads make of it.
class recording_thread {
 public:
  /// Calls `worker.run()` on it. Returns 0 or the error number.
  template <class Worker>
  int start(Worker& worker) noexcept {
    const auto body = [](void* started) -> void* {
      static_cast<Worker*>(started)->run();
      return nullptr;
    };
    return start_own_thread(body, &worker, &thread_);
  }

  /// Returns once the thread has served the request, or has ended.
  void request() noexcept {
    guarded hold(mutex_);
    const std::uint64_t ticket = ++requested_;
    changed_.notify_all();
    changed_.wait(hold, [&] { return served_ >= ticket; });
  }

  void stop() noexcept {
    guarded hold(mutex_);
    stopping_ = true;
    changed_.notify_all();
    hold.unlock();
    // The last thread to end is the one that calls exit, and that may be this one.
    if (pthread_equal(thread_, pthread_self()) == 0) pthread_join(thread_, nullptr);
  }

  enum class news : std::uint8_t { none, request, stop };

  /// On the thread: waits for news, but no longer than `wait_ms`.
  news wait(std::uint64_t wait_ms) noexcept {
    guarded hold(mutex_);
    changed_.wait_for(hold, std::chrono::milliseconds(wait_ms), [&] { return stopping_ || requested_ != served_; });
    serving_ = requested_;
    return stopping_ ? news::stop : serving_ != served_ ? news::request : news::none;
  }

  /// On the thread: answers the requests that the last wait saw or, with `for_good`, all that will ever be made.
  void serve(bool for_good) noexcept {
    const guarded hold(mutex_);
    served_ = for_good ? UINT64_MAX : serving_;
    changed_.notify_all();
  }

 private:
  // Cancellation would unwind through noexcept, which ends the program.
  struct guarded : cancellation_deferred, std::unique_lock<std::mutex> {
    explicit guarded(std::mutex& held) : unique_lock(held) {}
  };

  pthread_t thread_{};
  std::mutex mutex_;
  std::condition_variable changed_;
  std::uint64_t requested_ = 0, serving_ = 0, served_ = 0;
  bool stopping_ = false;
};

TENURE_DETAIL_CLOSE
