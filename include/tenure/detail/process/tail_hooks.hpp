// Hooks for the calls that cannot be made on the program's behalf: dlopen searches by its return address, and the
// child of vfork would overwrite a hook's frame.
#pragma once

#include <tenure/detail/process/runtime_layout.hpp>

// Defines the function `name` in assembly. It is in a section group, of which the linker keeps one copy.
#define TENURE_DETAIL_ASSEMBLY(name, directives, code)                                                          \
  __asm__(".ifndef .Ltenure_" name "\n.pushsection tenure_hooks,\"axG\",%progbits,tenure_" name                 \
          ",comdat\n.balign 16\n.Ltenure_" name ":\n.weak " name "\n.type " name ",%function\n" directives name \
          ":\n.cfi_startproc\n" code "\n.cfi_endproc\n.size " name ",.-" name "\n.popsection\n.endif\n");

// Declares a function that such code calls.
#define TENURE_DETAIL_FOR_ASSEMBLY(result, name, ...)                                      \
  TENURE_DETAIL_UNINSTRUMENTED __attribute__((weak, noinline, used, visibility("hidden"))) \
  result name(__VA_ARGS__) noexcept __asm__("tenure_" #name);                              \
  result name(__VA_ARGS__) noexcept

// clang-format off
#ifdef __x86_64__
#define TENURE_DETAIL_CALL_AND_JUMP(first) \
  "endbr64\n sub $24, %rsp\n .cfi_adjust_cfa_offset 24\n mov %rdi, (%rsp)\n mov %rsi, 8(%rsp)\n" \
  "mov 24(%rsp), %rdx\n lea 32(%rsp), %rcx\n mov %rbp, %r8\n call " first "\n" \
  "mov (%rsp), %rdi\n mov 8(%rsp), %rsi\n add $24, %rsp\n .cfi_adjust_cfa_offset -24\n jmp *%rax"
// The return address waits in a register, since the child uses the stack. The child must not pop a shadow stack.
#define TENURE_DETAIL_VFORK_THEN(then) \
  "endbr64\n pop %rdi\n .cfi_adjust_cfa_offset -8\n .cfi_register %rip, %rdi\n mov $58, %eax\n syscall\n" \
  "test %rax, %rax\n jnz 1f\n jmp *%rdi\n" \
  "1: push %rdi\n .cfi_adjust_cfa_offset 8\n .cfi_offset %rip, -8\n mov %rax, %rdi\n jmp " then
#else
#define TENURE_DETAIL_CALL_AND_JUMP(first) \
  "hint #34\n stp x29, x30, [sp, -32]!\n .cfi_adjust_cfa_offset 32\n .cfi_offset 29, -32\n .cfi_offset 30, -24\n" \
  "stp x0, x1, [sp, 16]\n mov x2, x30\n add x3, sp, 32\n mov x4, x29\n mov x29, sp\n bl " first "\n" \
  "mov x16, x0\n ldp x0, x1, [sp, 16]\n ldp x29, x30, [sp], 32\n .cfi_adjust_cfa_offset -32\n" \
  ".cfi_restore 29\n .cfi_restore 30\n br x16"
// clone(CLONE_VM | CLONE_VFORK | SIGCHLD, sp)
#define TENURE_DETAIL_VFORK_THEN(then) \
  "hint #34\n mov x0, 0x4111\n mov x1, sp\n mov x8, 220\n svc 0\n cbz x0, 1f\n b " then "\n1: ret"
#endif
// clang-format on

/// Defines the hook `name`, and begins a function that it calls first with two of its arguments, `a` and `b`, and its
/// caller's `pc`, `sp` and `fp`. The program's call then goes on to the function that this returns.
#define TENURE_DETAIL_TAIL_HOOK(name)                                                                \
  TENURE_DETAIL_ASSEMBLY(#name, "", TENURE_DETAIL_CALL_AND_JUMP("tenure_before_" #name))             \
  TENURE_DETAIL_FOR_ASSEMBLY(void*, before_##name, [[maybe_unused]] long a, [[maybe_unused]] long b, \
                             std::uintptr_t pc, [[maybe_unused]] std::uintptr_t sp,                  \
                             [[maybe_unused]] std::uintptr_t fp)
