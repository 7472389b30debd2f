#include "tracee.hpp"

#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <sstream>
#include <tenure/detail/os/threads.hpp>

#include "../command/failure.hpp"
#include "../command/files.hpp"

namespace tenure::tool::explaining {
namespace {

constexpr unsigned status_register = 6, control_register = 7;

#ifdef __x86_64__
constexpr bool is_supported = true;

std::uintptr_t debug_register(unsigned number) { return offsetof(user, u_debugreg) + number * sizeof(std::uintptr_t); }

registers registers_of(pid_t thread) {
  user_regs_struct all{};
  ptrace(PTRACE_GETREGS, thread, nullptr, &all);
  return {all.rax, all.rdx, all.rcx, all.rbx, all.rsi, all.rdi, all.rbp, all.rsp, all.r8,
          all.r9,  all.r10, all.r11, all.r12, all.r13, all.r14, all.r15, all.rip};
}
#else
constexpr bool is_supported = false;
std::uintptr_t debug_register(unsigned /*number*/) { return 0; }
registers registers_of(pid_t /*thread*/) { return {}; }
#endif

bool set_debug_register(pid_t thread, unsigned number, std::uintptr_t value) {
  return ptrace(PTRACE_POKEUSER, thread, debug_register(number), value) == 0;
}

std::string proc_text(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

}  // namespace

tracee::tracee(const std::function<void()>& body) {
  if (!is_supported) throw failure("a block can be followed only on x86-64");
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) throw failure(with_cause("cannot make a pipe"));
  const open_file awaited(ends[0]), go_ahead(ends[1]);
  latest_ = process_ = fork();
  if (process_ < 0) throw failure(with_cause("cannot start a process"));
  if (char any = 0; process_ == 0) {
    close(go_ahead.get());
    if (setsid() > 0 && read(awaited.get(), &any, 1) == 1) body();
    _exit(cannot_trace);
  }
  if (ptrace(PTRACE_SEIZE, process_, nullptr, PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_EXITKILL) != 0 ||
      ::write(go_ahead.get(), "", 1) != 1) {
    const std::string cause = with_cause("ptrace is not allowed here");
    kill(process_, SIGKILL);
    waitpid(process_, nullptr, 0);
    throw failure(cause);
  }
  threads_[process_];
}

tracee::~tracee() {
  kill(-process_, SIGKILL);
  if (!has_ended_) kill(process_, SIGKILL);
  for (int status = 0; !has_ended_;) {
    const pid_t thread = waitpid(-1, &status, __WALL);
    has_ended_ = (thread == process_ && !WIFSTOPPED(status)) || (thread < 0 && errno != EINTR);
  }
}

void tracee::note(pid_t thread, int status) {
  if (!WIFSTOPPED(status)) {
    threads_.erase(thread);
    has_ended_ = has_ended_ || thread == process_;
    return;
  }
  const int event = status >> 16;
  if (event == PTRACE_EVENT_EXEC) {
    threads_.clear();
    watchpoints = {};
    stepping = 0;
    pending_ = {{trap::cause::exec, thread}};
  }
  thread_state& state = threads_[thread];
  state.is_stopped = true;
  if (unsigned long started = 0; event == PTRACE_EVENT_CLONE &&
                                 ptrace(PTRACE_GETEVENTMSG, thread, nullptr, &started) == 0 &&
                                 access(("/proc/" + std::to_string(started)).c_str(), F_OK) == 0)
    threads_[static_cast<pid_t>(started)];
  if (event != 0) return;
  siginfo_t signal{};
  if (WSTOPSIG(status) == SIGTRAP) ptrace(PTRACE_GETSIGINFO, thread, nullptr, &signal);
  const registers values = WSTOPSIG(status) == SIGTRAP ? registers_of(thread) : registers{};
  if (signal.si_code == SI_KERNEL && values[rax] == testimony::trap_mark) {
    pending_.push_back({trap::cause::news, thread, values});
  } else if (signal.si_code > 0 && signal.si_code != SI_KERNEL) {
    const long fired =
        state.armed.back() != 0 ? ptrace(PTRACE_PEEKUSER, thread, debug_register(status_register), nullptr) : 0;
    pending_.push_back({trap::cause::debug, thread, values, static_cast<unsigned>(fired) & 0xfU});
  } else {
    state.signal = WSTOPSIG(status);
  }
}

std::map<pid_t, registers> tracee::freeze() {
  std::vector<pid_t> running;
  for (const auto& [thread, state] : threads_) {
    if (!state.is_stopped && ptrace(PTRACE_INTERRUPT, thread, nullptr, nullptr) == 0) running.push_back(thread);
  }
  // A thread that has ended before the others, or waits for a child of vfork, does not stop.
  const std::uint64_t deadline = detail::milliseconds_now() + 200;
  const auto is_running = [&](pid_t thread) { return threads_.count(thread) != 0 && !threads_[thread].is_stopped; };
  while (std::any_of(running.begin(), running.end(), is_running) && detail::milliseconds_now() < deadline) {
    int status = 0;
    if (const pid_t thread = waitpid(-1, &status, __WALL); thread > 0) note(thread, status);
  }
  std::map<pid_t, registers> all;
  for (const auto& [thread, state] : threads_) {
    if (state.is_stopped) all[thread] = registers_of(thread);
  }
  return all;
}

std::array<std::uintptr_t, tracee::watchpoint_count + 1> tracee::wanted_for(pid_t thread) const {
  constexpr std::uintptr_t eight_bytes = 0b1000, conditions[] = {0, 0, eight_bytes | 0b01U, eight_bytes | 0b11U};
  std::array<std::uintptr_t, watchpoint_count + 1> wanted{};
  for (unsigned slot = 0; slot < watchpoint_count; ++slot) {
    const watchpoint& each = watchpoints[slot];
    if (each.on == watchpoint::kind::none || (each.thread != 0 && each.thread != thread)) continue;
    wanted[slot] = each.on == watchpoint::kind::execute ? each.address : each.address / 8 * 8;
    wanted.back() |= 1U << (2 * slot) | conditions[static_cast<unsigned>(each.on)] << (16 + 4 * slot);
  }
  return wanted;
}

/// A step would lead into a signal's handler, so signals wait until the stepping is over.
void tracee::hold_signals(pid_t thread, thread_state& state) const {
  if (state.own_mask.has_value() == (thread == stepping)) return;
  std::uint64_t mask = ~std::uint64_t{0};
  if (state.own_mask) {
    mask = *std::exchange(state.own_mask, std::nullopt);
  } else {
    ptrace(PTRACE_GETSIGMASK, thread, sizeof mask, &state.own_mask.emplace());
    for (const int fault : {SIGTRAP, SIGSEGV, SIGBUS, SIGILL, SIGFPE}) mask &= ~(std::uint64_t{1} << (fault - 1));
  }
  ptrace(PTRACE_SETSIGMASK, thread, sizeof mask, &mask);
}

void tracee::resume() {
  const auto is_behind = [&](const auto& each) {
    return !each.second.is_stopped && each.second.armed != wanted_for(each.first);
  };
  if (std::any_of(threads_.begin(), threads_.end(), is_behind)) freeze();
  if (!pending_.empty()) return;
  for (auto& [thread, state] : threads_) {
    if (!std::exchange(state.is_stopped, false)) continue;
    if (const auto wanted = wanted_for(thread); wanted != state.armed) {
      // The kernel checks an address against the length that its slot last had, so each slot keeps to one kind.
      for (unsigned slot = 0; slot < watchpoint_count; ++slot) {
        if (wanted[slot] != state.armed[slot] && wanted[slot] != 0) set_debug_register(thread, slot, wanted[slot]);
      }
      set_debug_register(thread, control_register, wanted.back());
      state.armed = wanted;
    }
    hold_signals(thread, state);
    ptrace(thread == stepping ? PTRACE_SINGLESTEP : PTRACE_CONT, thread, nullptr,
           static_cast<long>(std::exchange(state.signal, 0)));
  }
}

trap tracee::next() {
  while (pending_.empty() && !has_ended_) {
    resume();
    if (!pending_.empty() || has_ended_) break;
    int status = 0;
    const pid_t thread = waitpid(-1, &status, __WALL);
    if (thread < 0 && errno == EINTR) return {trap::cause::tick};
    if (thread < 0) has_ended_ = true;
    if (thread > 0) note(thread, status);
    // Otherwise a thread that stops often would keep the others waiting.
    for (pid_t other = 0; threads_.size() > 1 && (other = waitpid(-1, &status, __WALL | WNOHANG)) > 0;)
      note(other, status);
  }
  if (pending_.empty()) return {trap::cause::end};
  const trap first = pending_.front();
  pending_.erase(pending_.begin());
  latest_ = first.thread;
  return first;
}

bool tracee::has_watchpoints(pid_t thread) {
  return set_debug_register(thread, 0, 4096) && set_debug_register(thread, control_register, 1) &&
         set_debug_register(thread, control_register, 0);
}

std::size_t tracee::copy(void* to, std::uintptr_t from, std::size_t size) const {
  const iovec here{to, size}, there{detail::pointer_to(from), size};
  return static_cast<std::size_t>(std::max(process_vm_readv(latest_, &here, 1, &there, 1, 0), ssize_t{0}));
}

void tracee::write(std::uintptr_t address, std::uint64_t word) const {
  ptrace(PTRACE_POKEDATA, latest_, address, word);
}

std::uintptr_t tracee::thread_pointer([[maybe_unused]] pid_t thread) {
#ifdef __x86_64__
  return static_cast<std::uintptr_t>(ptrace(PTRACE_PEEKUSER, thread, offsetof(user, regs.fs_base), nullptr));
#else
  return 0;
#endif
}

std::string tracee::read_proc(const char* name) const {
  return proc_text("/proc/" + std::to_string(latest_) + '/' + name);
}

bool tracee::waits_for_input() const {
  return std::any_of(threads_.begin(), threads_.end(), [&](const auto& each) {
    long number = -1;
    std::uintptr_t first = 0, second = 0;
    std::istringstream(proc_text("/proc/" + std::to_string(each.first) + "/syscall")) >> number >> std::hex >> first >>
        second;
    if (number == SYS_read || number == SYS_readv) return first == STDIN_FILENO;
    constexpr long poll = 7, select = 23;  // x86-64's.
    if (int given = 1; number == poll || number == SYS_ppoll)
      return second == 1 && copy(&given, first, sizeof given) != 0 && given == STDIN_FILENO;
    if (int given = 0; number == select || number == SYS_pselect6)
      return first == 1 && copy(&given, second, 1) != 0 && given == 1;
    return false;
  });
}

}  // namespace tenure::tool::explaining
