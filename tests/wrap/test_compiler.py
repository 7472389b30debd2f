"""What the compiler makes of the wrappers: its errors for wrong code, and its machine code for right code."""

import re
import subprocess
import unittest

from programs import SOURCE

COMPILERS = ("g++", "clang++")
FLAGS = ["-std=c++17", "-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Werror", f"-I{SOURCE}/include"]

PRELUDE = """
#include <tenure/guard.hpp>
#include <tenure/owner.hpp>
#include <tenure/reference.hpp>
struct box { int size; };
void box_init(box*);
int box_open(box*, unsigned);
void box_exit(box*);
void drop(int);
using plain = tenure::owner<box, box_init, box_exit>;
using boxed = tenure::handle<box*, box_exit>;
using shared = tenure::reference<box*, box_init, box_exit>;
struct lid { using value_type = box*; using parent = boxed; static void close(box*); };
struct padded { char tag; long id; };
struct badge { using value_type = padded; static padded invalid(); static void close(padded); };
struct keyed : badge { static long key(padded); };
struct box_kind { using value_type = box; static void init(box*); static void close(box*); };
struct misnamed : box_kind { static const char* name(); };
using file = boxed;  // No parameter of tenure's may shadow these.
using line = int;
struct crate : padded, box {};
void any_exit(void*);
void long_exit(long**);
using late = tenure::optional_owner<box, box_open, box_exit, tenure::zero_is_success>;
using inside = tenure::embedded_owner<box, box_open, box_exit, tenure::zero_is_success>;
struct quiet_lid { using value_type = box*; static void init(box**); static void close(box*); };
struct loud_lid : quiet_lid { static int init(box**); static bool init_succeeded(int); };
"""

# The wrong statement, its corrected twin, and what the error must say.
MISTAKES = [
    ("tenure::owner<box, box_open, box_exit> x{1};",
     "tenure::owner<box, box_open, box_exit, tenure::zero_is_success> x{1};", "add tenure::zero_is_success"),
    ("tenure::owner<box, box_init, box_exit, tenure::zero_is_success> x;", "plain x;", "remove its success rule"),
    ("tenure::owner<box, box_open, box_exit, tenure::zero_is_success> x;",
     "tenure::owner<box, box_open, box_exit, tenure::zero_is_success> x{2};", "pass its other arguments"),
    ("tenure::owner<box, box_init, drop> x;", "plain x;", "cannot be called as exit(T*)"),
    ("tenure::owner<box> x;", "tenure::owner<box_kind> x;", "write owner<T, init_function, exit_function>"),
    ("tenure::owner<misnamed> x;", "tenure::owner<box_kind> x;", "static constexpr const char* name"),
    ("plain x; plain y = x;", "plain x; plain& y = x; box_exit(y.get());", "pass a reference"),
    ("plain x; plain y{std::move(x)};", "plain x; plain y;", "use std::unique_ptr"),
    ("boxed x; boxed y = x;", "boxed x; boxed y = std::move(x);", "write std::move"),
    ("tenure::handle<box, box_exit> x;", "boxed x;", "write handle<T*, close_function>"),
    ("tenure::handle<box*> x;", "boxed x;", "write handle<T, close_function>"),
    ("tenure::handle<int, drop> x{1};", "tenure::handle<int, drop, -1> x{1};", "handle<int, close_function, -1>"),
    ("tenure::handle<int, drop, -1, tenure::zero_is_success> x;", "tenure::handle<int, drop, -1> x;",
     "this closer returns nothing"),
    ("tenure::handle<badge> x;", "tenure::handle<keyed> x;", "a static key(value)"),
    ("tenure::handle<lid> x{new box};", "boxed p; tenure::handle<lid> x{p, new box};", "this kind has a parent"),
    ("shared x{new box};", "shared x = shared::adopt(new box);", "adopt(value) takes over yours"),
    ("tenure::reference<box*, box_init, drop> x;", "shared x;", "cannot be called as close(T)"),
    ("tenure::scope_exit x{[](int) {}};", "tenure::scope_exit x{[] {}};", "write [&] { ... }"),
    ("tenure::scope_exit{[] {}};", "tenure::scope_exit named{[] {}};", "nodiscard"),
    ("tenure::handle<box*, long_exit> x;", "tenure::handle<long*, long_exit> x;", "cannot be called as close(T)"),
    ("tenure::handle<void (*)(), any_exit> x;", "tenure::handle<const box*, any_exit> x;",
     "cannot be called as close(T)"),
    ("tenure::handle<box*, any_exit> x = tenure::handle<crate*, any_exit>{};",
     "boxed x = tenure::handle<crate*, box_exit>{};", "make it take the base"),
    ("tenure::reference<box*, box_init, any_exit> x = tenure::reference<crate*, box_init, any_exit>{};",
     "shared x = tenure::reference<crate*, box_init, box_exit>{};", "make it take the base"),
]

MISTAKES_WITHOUT_EXCEPTIONS = [
    ("tenure::owner<box, box_open, box_exit, tenure::zero_is_success> x{1};",
     "tenure::optional_owner<box, box_open, box_exit, tenure::zero_is_success> x; (void)x.init(1);",
     "use tenure::optional_owner"),
    ("tenure::owner<box, box_open, box_exit, tenure::success_is<1>> x{1};",
     "tenure::owner<box, box_open, box_exit, tenure::always_succeeds> x{1};", "exceptions are off"),
    ("tenure::scope_fail x{[] {}};", "tenure::rollback x{[] {}};", "use tenure::rollback"),
    ("tenure::scope_success x{[] {}};", "tenure::scope_exit x{[] {}};", "use tenure::scope_exit"),
]

# A statement that discards what it must not, and its twin.
DISCARDS = [
    ("late x; x.init(1);", "tenure::optional_owner<box_kind> x; x.init();"),
    ("box b; inside x; x.init(&b, 1);", "box b; tenure::embedded_owner<box_kind> x; x.init(&b);"),
    ("tenure::handle<loud_lid> x; x.init();", "tenure::handle<quiet_lid> x; x.init();"),
    ("boxed x; x.hand_over();", "boxed x; box_exit(x.hand_over());"),
    ("shared x; x.hand_over();", "shared x; box_exit(x.hand_over());"),
    ("inside x; x.hand_over();", "inside x; box_exit(x.hand_over());"),
    ("tenure::leak_check{};", "tenure::leak_check named;"),
    ("tenure::keep_scope{};", "tenure::keep_scope named;"),
    ("tenure::budget{tenure::max_allocations{1}};", "tenure::budget named{tenure::max_allocations{1}};"),
]


def check_syntax(compiler, statements, *flags):
    code = PRELUDE + "".join(f"void case_{number}() {{ {each} }}\n" for number, each in enumerate(statements))
    command = [compiler, *FLAGS, "-DTENURE_SEPARATE_COMPILATION", *flags, "-fsyntax-only", "-xc++", "-"]
    return subprocess.run(command, input=code, capture_output=True, text=True, timeout=300)


class CompileErrors(unittest.TestCase):
    def check(self, mistakes, *flags):
        for compiler in COMPILERS:
            twins = check_syntax(compiler, [right for _, right, _ in mistakes], *flags)
            self.assertEqual(twins.returncode, 0, twins.stderr)
            for wrong, _, advice in mistakes:
                with self.subTest(compiler=compiler, code=wrong):
                    result = check_syntax(compiler, [wrong], *flags)
                    self.assertNotEqual(result.returncode, 0)
                    self.assertIn(advice, result.stderr)
                    self.assertEqual(result.stderr.count(" error: "), 1, result.stderr)
                    self.assertLessEqual(len(result.stderr.splitlines()), 25, result.stderr)

    def test_each_mistake_gets_a_short_error_that_says_what_to_write(self):
        self.check(MISTAKES)

    def test_forms_that_need_exceptions_name_their_alternative(self):
        self.check(MISTAKES_WITHOUT_EXCEPTIONS, "-fno-exceptions", "-fno-rtti")

    def test_a_discarded_result_warns_and_an_init_without_one_does_not(self):
        for compiler in COMPILERS:
            for mode in ("-DTENURE_TRACK=0", "-DTENURE_TRACK=1"):
                with self.subTest(compiler=compiler, mode=mode):
                    statements = [wrong for wrong, _ in DISCARDS] + [right for _, right in DISCARDS]
                    result = check_syntax(compiler, statements, mode, "-Wno-error", "-include", "tenure/tenure.hpp")
                    self.assertEqual(result.returncode, 0, result.stderr)
                    lines = re.findall(r"^<stdin>:(\d+):\d+: warning: ignoring", result.stderr, re.MULTILINE)
                    first = PRELUDE.count("\n") + 1
                    self.assertEqual([int(line) - first for line in lines], list(range(len(DISCARDS))), result.stderr)
                    self.assertEqual(result.stderr.count(" warning: "), len(DISCARDS), result.stderr)


def instructions(compiler, *flags):
    """The instructions of each function in machine_code.cpp, with any cold part."""
    command = [compiler, *FLAGS, "-O2", *flags, "-S", "-o", "-", SOURCE / "tests/wrap/machine_code.cpp"]
    assembly = subprocess.run(command, capture_output=True, text=True, timeout=300, check=True).stdout
    functions, current = {}, []
    for line in assembly.splitlines():
        if label := re.match(r"([A-Za-z_]\w*)(\.cold)?:", line):
            current = functions.setdefault(label[1], [])
        elif re.match(r"\t[a-z]", line):
            current.append(line.split("#")[0].strip())
    return functions


def calls(code):
    return {match[1] for line in code if (match := re.match(r"(?:callq?|jmp|bl|b)\s+([A-Za-z_]\w*)", line))}


class MachineCode(unittest.TestCase):
    def test_wrappers_add_no_instruction(self):
        for compiler in COMPILERS:
            for flags in ([], ["-fno-exceptions"]):
                functions = instructions(compiler, "-fno-ipa-icf" if compiler == "g++" else "-O2", *flags)
                names = [name.removeprefix("wrapped_") for name in functions if name.startswith("wrapped_")]
                self.assertEqual(len(names), 10)
                for name in names:
                    with self.subTest(compiler=compiler, flags=flags, wrapper=name):
                        wrapped, by_hand = functions["wrapped_" + name], functions["by_hand_" + name]
                        self.assertTrue(calls(by_hand))
                        self.assertEqual(calls(wrapped), calls(by_hand))
                        self.assertLessEqual(len(wrapped), len(by_hand), "\n".join(["", *wrapped, "", *by_hand]))

    def test_the_comparison_sees_tracking(self):
        functions = instructions("g++", "-DTENURE_TRACK=1", "-DTENURE_SEPARATE_COMPILATION")
        for name in ("owner", "handle", "guard"):
            self.assertGreater(len(functions["wrapped_" + name]), len(functions["by_hand_" + name]))


class Includes(unittest.TestCase):
    def test_the_wrappers_include_nothing_heavy(self):
        for mode in ("-DTENURE_TRACK=0", "-DTENURE_SEPARATE_COMPILATION"):
            command = ["g++", *FLAGS, mode, "-M", "-xc++", "-"]
            headers = subprocess.run(command, input=PRELUDE, capture_output=True, text=True, check=True).stdout
            self.assertIn("handle.hpp", headers)
            self.assertNotRegex(headers, r"/boost/|\.ipp\s|/(string|vector|memory|functional|atomic)\s")
