// Whose code a named frame is: tenure's, the runtime's, a third party's or the user's.
#pragma once

#include <tenure/detail/base/strings.hpp>
#include <tenure/detail/symbols/frame.hpp>

TENURE_DETAIL_OPEN(detail)

/// A mangled name from its outermost scope on. Templates' arguments come later, so they cannot be mistaken for it.
inline std::string_view outermost_scope(std::string_view symbol) noexcept {
  if (!consume(symbol, "_Z")) return {};
  while (consume(symbol, "Z")) {
  }
  if (consume(symbol, "N")) {
    while (starts_with_one_of(symbol, "K V R O")) symbol.remove_prefix(1);
  }
  return symbol;
}

/// Without ELF, a frame has only its demangled name.
inline bool is_named_in(const frame& call, std::string_view scope) noexcept {
  const std::string_view name = call.function, head = name.substr(0, name.find_first_of("<("));
  return call.symbol.empty() && starts_with(head.substr(head.rfind(' ') + 1), scope);
}

/// g++ gives an inlined function with internal linkage no qualified name, so its file has to tell.
inline bool is_tenure_frame(const frame& call) noexcept {
  if (starts_with(outermost_scope(call.symbol), "6tenure") || is_named_in(call, "tenure::")) return true;
  if (!ends_with(call.file, ".hpp") && !ends_with(call.file, ".ipp")) return false;
  std::string_view headers = __FILE__;
  headers = headers.substr(0, headers.rfind("detail"));
  while (consume(headers, "../") || consume(headers, "./")) {
  }
  return contains(call.file, "include/tenure/") || (ends_with(headers, "/tenure/") && contains(call.file, headers));
}

/// The frame that stands for malloc, open and the like.
inline bool is_intercepted_call(const frame& call) noexcept {
  return call.module.empty() && call.address == 0 && call.file.empty();
}

/// The C and C++ libraries and the loader.
inline bool is_runtime_module(std::string_view module) noexcept {
  return starts_with_one_of(
      base_name(module),
      "libc.so libc-2. libm.so libpthread libdl.so ld-linux ld-musl libgcc_s libstdc++ libc++ "
      "libasan.so libtsan.so liblsan.so libclang_rt. msvcrt.dll ucrtbase.dll ntdll.dll kernel32.dll");
}

inline bool is_standard_library(const frame& call) noexcept {
  return starts_with_one_of(outermost_scope(call.symbol), "St Sa Sb Ss Si So Sd 9__gnu_cxx 10__cxxabiv1") ||
         is_named_in(call, "std::") || contains(call.file, "/include/c++/");
}

inline bool is_test_framework(const frame& call) noexcept {
  return starts_with_one_of(outermost_scope(call.symbol), "7testing 7doctest 5Catch");
}

/// `folders` is the third_party setting.
inline bool is_third_party(std::string_view module, std::string_view folders) noexcept {
  if (folders.empty()) folders = "/lib,/lib32,/lib64,/usr/lib,/usr/lib32,/usr/lib64,/usr/local/lib,/usr/local/lib64";
  while (!folders.empty()) {
    std::string_view rest = module;
    const std::string_view folder = take_until(folders, ',');
    if (consume(rest, folder) && (ends_with(folder, "/") || starts_with(rest, "/"))) return true;
  }
  return false;
}

inline bool is_start_up_symbol(std::string_view symbol) noexcept {
  return is_one_of(symbol, "_start __libc_start_main __libc_start_call_main start_thread clone clone3 __clone3");
}

/// Marks what lies below main, or else the runtime's frames below a thread's function or an initialiser.
inline void mark_start_up(call_stack& stack) noexcept {
  std::size_t first = stack.size();
  while (first > 0 && stack[first - 1].function != "main") --first;
  if (first == 0) {
    first = stack.size();
    // A stripped program's _start has no name.
    if (first > 1 && stack[first - 2].symbol == "__libc_start_main") --first;
    while (first > 0 && (is_runtime_module(stack[first - 1].module) || is_standard_library(stack[first - 1]) ||
                         is_start_up_symbol(stack[first - 1].symbol))) {
      --first;
    }
    if (first == 0 || is_intercepted_call(stack[first - 1])) return;
  }
  for (; first < stack.size(); ++first) stack[first].start_up = true;
}

/// How many frames a reader is shown.
inline std::size_t visible_size(const call_stack& stack) noexcept {
  std::size_t size = stack.size();
  while (size > 0 && stack[size - 1].start_up) --size;
  return size;
}

TENURE_DETAIL_CLOSE
