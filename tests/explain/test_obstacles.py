"""What --explain cannot find out, it says. The first run's report and status stand."""

import os
import pty
import select
import signal
import subprocess

from explaining import Case, marked
from programs import BIN, run


class Obstacles(Case):
    def runs(self):
        return len((self.folder / "runs").read_text())

    def assert_open(self, sentences, why):
        self.assertEqual(len(sentences), 1)
        self.assertRegex(sentences[0], f"^not explained: .*{why}")
        self.assertIn("Direct leak of", self.done.stderr)

    def test_a_program_that_does_not_repeat_itself(self):
        for name in ("only_at_first", "crashes_later"):
            with self.subTest(name):
                (self.folder / "runs").unlink(missing_ok=True)
                self.assert_open(self.explain("mistakes", name), "does not repeat itself")
                self.assertEqual((self.done.stdout, self.runs()), ("run 1\n", 4))

    def test_a_clean_program_runs_once(self):
        self.explain("mistakes", "only_at_first", "mended", status=0)
        self.assertEqual(self.runs(), 1)

    def test_a_run_that_hangs_is_given_up(self):
        self.assert_open(self.explain("mistakes", "hangs_later"), "given up")

    def test_a_terminal_shows_progress_and_a_signal_prints_what_is_known(self):
        ours, theirs = pty.openpty()
        with subprocess.Popen([BIN / "tenure", "run", "--explain", BIN / "mistakes", "hangs_later"], cwd=self.folder,
                              stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=theirs) as process:
            shown = b""
            while b"explaining, run 1" not in shown and b"SUMMARY" not in shown:
                shown += os.read(ours, 4096)
            process.send_signal(signal.SIGTERM)
            while b"SUMMARY" not in shown:
                shown += os.read(ours, 4096)
        os.close(ours)
        os.close(theirs)
        self.assertIn(b"not explained: a signal ended the explaining", shown)
        self.assertEqual(process.returncode, 23)

    def test_a_peer_sees_the_program_close_its_output(self):
        with subprocess.Popen([BIN / "tenure", "run", "--explain", BIN / "mistakes", "closes_output"],
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            self.assertTrue(select.select([process.stdout], [], [], 60)[0])
            self.assertEqual(process.stdout.read(), b"")

    def test_input_from_a_file_is_given_again(self):
        (self.folder / "input").write_text("skip leak\n")
        with open(self.folder / "input", "rb", buffering=0) as given:
            given.seek(5)
            self.assertIn(marked("discarded"), self.explain("mistakes", "by_input", stdin=given)[0])

    def test_input_from_a_pipe(self):
        for is_finished in (True, False):
            out, into = os.pipe()
            os.write(into, b"leak\n")
            if is_finished:
                os.close(into)
            sentences = self.explain("mistakes", "by_input", stdin=out)
            if is_finished:
                self.assertIn(marked("discarded"), sentences[0])
            else:
                self.assert_open(sentences, "standard input")
                self.assertIn(marked("discarded"), self.explain("mistakes", "discarded", stdin=out)[0])
                os.close(into)
            os.close(out)

    def test_without_watchpoints_a_freed_holder_is_still_found(self):
        self.assertIn(marked("after_realloc"), self.explain("mistakes", "after_realloc", confined="watchpoints")[0])
        self.assert_open(self.explain("mistakes", "plain_counter", confined="watchpoints"), "no hardware watchpoints")

    def test_without_ptrace_a_cycle_is_still_named(self):
        self.assertIn("Selfish::self", self.explain("mistakes", "own_cycle", confined="ptrace")[0])
        self.assert_open(self.explain("mistakes", "after_realloc", confined="ptrace"), "ptrace is not allowed")

    def test_without_debug_information(self):
        program = self.folder / "bare"
        subprocess.run(["objcopy", "--strip-debug", BIN / "mistakes", program], check=True)
        self.assertRegex(self.explain(program, "after_realloc")[0], r"in after_realloc \(bare\+0x\w+\), which freed")
        self.assertIn("unmatched reference in show", self.explain(program, "glib_reference")[0])
        self.assert_open(self.explain(program, "stream"), "build with -g")

    def test_damaged_debug_information(self):
        program, section = self.folder / "damaged", self.folder / "section"
        subprocess.run(["objcopy", "--dump-section", f".debug_info={section}", BIN / "mistakes", program], check=True)
        whole = section.read_bytes()
        for step in (7, 101, 1009):
            section.write_bytes(bytes(each ^ 0x55 * (at > 64 and at % step == 0) for at, each in enumerate(whole)))
            subprocess.run(["objcopy", "--update-section", f".debug_info={section}", BIN / "mistakes", program],
                           check=True)
            self.explain(program, "linked_list")
            self.assertIn("Direct leak of", self.done.stderr)

    def test_the_help_warns_of_the_runs(self):
        self.assertRegex(run("tenure", "run", "--help").stdout, r"--explain .*runs the program")
