"""--explain names the line to change."""

import json
import subprocess

from explaining import HERE, Case, marked
from programs import BIN, SOURCE, run

SAID = {
    "discarded": "lost in discarded ({}), which did not keep the result of strdup",
    "local_overwritten": "lost in local_overwritten ({}), which overwrote the local text",
    "released_pointer": "lost in released_pointer ({}), which overwrote the local job",
    "linked_list": "lost in linked_list ({}), which overwrote Chain::head",
    "after_realloc": "lost in after_realloc ({}), which freed the block that held it in Buffer::bytes",
    "per_thread": "lost in per_thread ({}), which overwrote the thread_local own_job",
    "other_thread": "({}), which overwrote the local job",
    "plain_counter": "lost in plain_counter ({}), which overwrote the global current_stack",
    "stream": "lost in stream ({}), which returned while the local file held it",
    "through_pipe": "({}), which returned while the local job held it",
    "tail_call": "lost in close_buffer ({}), which freed the block that held it in Buffer::bytes",
    "glib_reference": "unmatched reference in show ({}), taken by g_object_ref",
    "openssl_reference": "unmatched reference in key_bits ({}), taken by X509_get_pubkey",
    "shared_by_threads": "unmatched reference in render ({}), taken by Shared::retain",
    "stored_reference": "lost in close_view ({}), which freed the block that held it in View::shared",
    "makers_reference": "unmatched reference in made_and_stored ({}): the one that it was made with",
    "owned_and_borrowed": "unmatched reference in Table::read ({}), taken by Shared::retain",
    "smart_pointer": "unmatched reference in detach ({}), taken by Handle::Handle",
    "counter_named_like_one": "lost in counter_named_like_one ({}), which overwrote the local pool",
    "popped_queue": "lost in popped_queue ({}), which removed it from the global waiting",
    "destroyed_at_exit": "lost at exit, when the global registered was destroyed while it held it",
    "out_parameter": "lost in out_parameter ({}), which overwrote the local text",
    "thread_argument": "lost in work ({}), which returned while the local given held it",
    "callback_cycle": "a cycle: Dialog::button -> Button::on_click -> lambda::dialog -> Dialog",
    "own_cycle": "a cycle: Selfish::self -> Selfish",
}


class Mistakes(Case):
    def assert_says(self, program, name):
        said = SAID[name].format(marked(name)) if "{}" in SAID[name] else SAID[name]
        self.assertIn(said, self.explain(program, name)[0])

    def test_each_is_explained_and_its_twin_is_silent(self):
        for name in SAID:
            with self.subTest(name):
                self.assert_says("mistakes", name)
                self.assertEqual(self.explain("mistakes", name, "mended", status=0), [])
                self.assertEqual(self.done.stderr, "")

    def test_an_optimised_build_from_clang(self):
        flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "gobject-2.0", "libcrypto"], text=True)
        program = self.folder / "optimised"
        subprocess.run(["clang++", "-std=c++17", "-g", "-O2", HERE / "mistakes.cpp", "-o", program, *flags.split()],
                       check=True)
        for name in ("tail_call", "glib_reference", "openssl_reference", "shared_by_threads", "callback_cycle"):
            with self.subTest(name):
                self.assert_says(program, name)
        self.assertIn("an optimised build does not tell", self.explain(program, "after_realloc")[0])

    def test_two_mistakes_get_a_line_each(self):
        sentences = " ".join(self.explain("mistakes", "two_mistakes"))
        self.assertIn(marked("discarded"), sentences)
        self.assertIn(marked("local_overwritten"), sentences)

    def test_signals_do_not_mislead_it(self):
        self.assertIn(marked("local_overwritten"), self.explain("mistakes", "under_signals")[0])

    def test_json_on_a_stream_has_it(self):
        done = run("tenure", "run", "--explain", "--json", "/dev/stdout", BIN / "mistakes", "linked_list")
        self.assertIn(marked("linked_list"), json.loads(done.stdout)["findings"][0]["explanation"][0]["what"])

    def test_under_address_sanitizer(self):
        source = self.folder / "tracked.cpp"
        source.write_text("#include <tenure/process.hpp>\n")
        program = self.folder / "sanitized"
        subprocess.run(["clang++", "-std=c++17", "-g", "-fsanitize=address", f"-I{SOURCE}/include", source,
                        SOURCE / "examples/first/request.cpp", "-o", program], check=True)
        self.assertIn("overwrote Request::path", self.explain(program, env={"ASAN_OPTIONS": "detect_leaks=0"})[0])

    def test_text_is_shown_only_here(self):
        self.explain("mistakes", "discarded")
        self.assertIn('such as "secret"', self.done.stderr)
        self.assertNotIn("such as", run("tenure", "run", BIN / "mistakes", "discarded").stderr)

    def test_a_holder_names_the_type(self):
        self.explain("mistakes", "plain_counter")
        self.assertIn("Direct leak of 1 Stack", self.done.stderr)

    def test_ids_stay(self):
        self.explain("mistakes", "linked_list")
        self.assertEqual(run("tenure", "run", "--baseline", self.saved, BIN / "mistakes", "linked_list").returncode, 0)

    def test_sarif_and_the_page_carry_it(self):
        page = self.folder / "page.html"
        sentence = self.explain("mistakes", "linked_list", flags=["--html", page])[0]
        self.assertIn(sentence, page.read_text())
        result = json.loads(run("tenure", "export", "-f", "sarif", self.saved).stdout)["runs"][0]["results"][0]
        line = result["locations"][0]["physicalLocation"]["region"]["startLine"]
        self.assertEqual(f"mistakes.cpp:{line}", marked("linked_list"))

    def test_a_log_file_gets_it(self):
        sentence = self.explain("mistakes", "discarded", flags=["--log-path", "log"])[0]
        self.assertEqual(self.done.stderr, "")
        self.assertIn(sentence, (self.folder / f"log.{json.loads(self.saved.read_text())['process']}").read_text())

    def test_a_program_behind_exec(self):
        sentences = self.explain("/bin/sh", "-c", f"exec '{BIN}/mistakes' linked_list")
        self.assertIn(marked("linked_list"), sentences[0])


class Checks(Case):
    """In a program that links tenure::process."""

    def explain_test(self, name, **more):
        return self.explain("explained_tests", f"--gtest_filter={name}", **more)

    def test_leaks_of_the_adapter_a_scope_and_growth(self):
        said = f"lost in Slot::replace ({marked('replace', 'explained_tests.cpp')}), which overwrote Slot::entry"
        for name in ("*.Adapter", "*.Scope", "*.LostGrowth", "*.Expected:*.Adapter"):
            with self.subTest(name):
                self.assertEqual(self.explain_test(name, status=1), [said])

    def test_the_chain_of_growth(self):
        self.assertEqual(self.explain_test("*.Listeners", status=1),
                         ["kept by Server::buses in the global server -> Bus::listeners"])
        self.assertEqual(self.explain_test("*.LocalCache", status=1), ["kept by Cache::entries"])

    def test_nothing_is_said_of_tests_that_pass(self):
        self.assertEqual(self.explain_test("*.Expected", status=0), [])
        self.assertEqual(self.explain_test("*", status=0, env={"MENDED": "1"}), [])
        self.assertEqual(self.done.stderr, "")

    def test_the_command_that_a_failing_test_prints_explains_it(self):
        printed = run("explained_tests", "--gtest_filter=*.Adapter").stdout.partition("it was lost, run: ")[2]
        done = run("/bin/sh", "-c", f"{BIN}/{printed.splitlines()[0]}")
        self.assertIn("lost in Slot::replace", done.stderr)
        self.assertNotIn("--explain", done.stdout)
