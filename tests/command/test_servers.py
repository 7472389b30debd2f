"""A server that never exits cleanly: reports on a signal, stop signals, daemons, chroot and no descriptor left."""

import contextlib
import json
import os
import signal
import subprocess
import time

from programs import BIN, PATIENCE, run
from samples import Case

SERVER = BIN / "server"
ASKING = ["--json", "r.json", "--report-signal", "USR1"]
LOST = r"Direct leak of 693 bytes in 9 blocks\s+\S*lose \(server.cpp:\d+\)"
# chroot needs to be root, if only in a namespace.
AS_ROOT = [] if os.geteuid() == 0 else ["unshare", "--map-root-user"]


def until(condition):
    deadline = time.monotonic() + 60 * PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return result


def has_ended(process):
    try:
        with open(f"/proc/{process}/stat") as status:
            return status.read().rsplit(")", 1)[1].split()[0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def lead(finding):
    return finding["stack"][finding["lead"]] if finding["stack"] else {"function": "", "file": ""}


def from_function(report, name):
    return [each for each in report["findings"] if name + "(" in lead(each)["function"]]


class Server(Case):
    def start(self, options, steps, fixed=False, program=SERVER, before=()):
        """Its stderr goes to the file `errors`."""
        for old in self.folder.iterdir():
            if not old.is_dir() and old.suffix != ".sh":
                old.unlink()
        (self.folder / "jail").mkdir(exist_ok=True)
        environment = {**os.environ, **({"FIXED": "1"} if fixed else {})}
        command = ["env", "--default-signal", *before, BIN / "tenure", "run", *options, "--", program, *steps.split()]
        with open(self.folder / "errors", "w") as errors:
            process = subprocess.Popen(command, cwd=self.folder, env=environment, stdin=subprocess.DEVNULL,
                                       stdout=errors, stderr=errors)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def ready(self):
        """The id of the process that has taken the step `ready`."""
        until((self.folder / "ready").is_symlink)
        server = int(os.readlink(self.folder / "ready"))
        with contextlib.suppress(ProcessLookupError):
            handle = os.pidfd_open(server)
            self.addCleanup(self.end, handle)
        return server

    @staticmethod
    def end(handle):
        with contextlib.suppress(ProcessLookupError):
            signal.pidfd_send_signal(handle, signal.SIGKILL)
        os.close(handle)

    def report(self, name):
        until((self.folder / name).exists)
        return json.loads((self.folder / name).read_text())

    def ask(self, process, name="r.1.json"):
        os.kill(process, signal.SIGUSR1)
        return self.report(name)

    def errors(self):
        return (self.folder / "errors").read_text()

    def assert_lost(self, report):
        [found] = from_function(report, "lose")
        self.assertEqual((report["verdict"], found["state"]), ("failed", "lost"))
        self.assertEqual(found["size"], {"count": 9, "bytes": 693})
        self.assertRegex(lead(found)["file"], "server.cpp$")


class OnSignal(Server):
    def test_it_tells_lost_from_reachable_and_says_what_keeps_a_site_alive(self):
        for fixed in (False, True):
            self.start(ASKING, "lose remember listen objects idle-thread busy-thread ready idle", fixed)
            report = self.ask(self.ready())
            self.assertEqual((report["check"], report["gaps"]), ("snapshot", []))
            if fixed:
                self.assertEqual(report["verdict"], "clean")
            else:
                self.assert_lost(report)
            [kept] = from_function(report, "remember")
            self.assertEqual((kept["state"], kept["size"]["count"], kept["chain"][0]["what"]),
                             ("reachable", 1000, "global cache"))
            self.assertEqual({each["name"] for each in from_function(report, "leave_objects")} - {"block"},
                             {"timer", "library handle", "child process"})
            self.assertNotIn("libtenure", json.dumps(report))
            self.assertLessEqual({"/dev/zero", "libz.so.1"}, {each["detail"] for each in report["findings"]})

    def test_of_a_long_chain_only_the_ends_are_given(self):
        self.start(ASKING, "mix ready idle")
        chains = [[link["what"] for link in each["chain"]] for each in from_function(self.ask(self.ready()), "mix")]
        self.assertEqual(len(chains), 2)
        for chain in chains:
            self.assertRegex(" | ".join(chain), r"^global cache( \| block[^|]*){11} \| \.\.\. \d{4} more blocks")
            self.assertLess(len(chain), 30)

    def test_every_signal_is_answered_inside_malloc_and_fork(self):
        for work in ("churn", "keep-forking"):
            with self.subTest(work):
                self.start(ASKING, "lose ready " + work)
                server = self.ready()
                for number in range(1, 6):
                    self.assert_lost(self.ask(server, f"r.{number}.json"))

    def test_it_outlasts_a_reset_of_its_action_a_namespace_and_an_exec(self):
        for step in ("reset-usr1", "borrow-usr1", "unshare reset-usr1"):
            self.assertEqual(self.start(ASKING, f"lose {step} exec").wait(60), 0)
            self.assert_lost(self.report("r.1.json"))

    def test_a_worker_answers_in_a_file_of_its_own(self):
        self.start(ASKING, "worker lose ready idle")
        worker = self.ready()
        self.assert_lost(self.ask(worker, f"r.{worker}.1.json"))

    def test_behind_a_script(self):
        for shell in ("sh", "bash"):
            for mode in ([], ["--children"]):
                with self.subTest(shell=shell, mode=mode):
                    script = self.file("start.sh", f'#!/bin/{shell}\n"{SERVER}" "$@"\nexit\n'.encode(), 0o755)
                    process = self.start(ASKING + mode, "lose ready idle", program=script)
                    server = self.ready()
                    self.assert_lost(self.ask(process.pid))
                    self.assert_lost(self.ask(server, f"r.{server}.2.json"))
                    self.assertIsNone(process.poll())

    def test_a_program_that_cannot_be_traced_survives_it(self):
        script = self.file("start.sh", f'#!/bin/sh\n"{BIN / "server_static"}" "$@"\necho $?\n'.encode(), 0o755)
        process = self.start(ASKING, "ready nap", program=script)
        os.kill(self.ready(), signal.SIGUSR1)
        process.wait(60)
        self.assertRegex(self.errors(), "^0\n")

    def test_a_report_that_cannot_be_written_goes_to_the_first_stderr(self):
        (self.folder / "gone").mkdir()
        self.start(["--json", "gone/r.json", "--report-signal", "USR1"], "daemon lose ready idle")
        server = self.ready()
        (self.folder / "gone/r.json").unlink()
        (self.folder / "gone").rmdir()
        os.kill(server, signal.SIGUSR1)
        until(lambda: self.errors().endswith("}\n"))
        line, report = self.errors().split("\n", 1)
        self.assertRegex(line, "cannot write .*r.1.json: No such file")
        self.assert_lost(json.loads(report))


class RunOut(Server):
    def test_no_descriptor_is_left_on_a_signal(self):
        self.start(ASKING, "lose idle-thread exhaust ready idle")
        report = self.ask(self.ready())
        self.assert_lost(report)
        self.assertRegex(" ".join(report["notes"]), r"limit is 64, and \S*open_log .* 6\d descriptors \(/dev/null\)")

    def test_no_descriptor_is_left_at_exit(self):
        self.assertEqual(self.start(["--json", "r.json"], "lose idle-thread exhaust").wait(60), 23)
        self.assertRegex(self.errors(), LOST)
        self.assertRegex(self.errors(), r"Direct leak of 6\d descriptors \(/dev/null\)\s+\S*open_log \(server.cpp")
        self.assert_lost(self.report("r.json"))

    def test_after_chroot(self):
        for steps in ("chroot lose", "chroot close-all lose exhaust"):
            with self.subTest(steps):
                self.assertEqual(self.start(["--json", "r.json"], steps, before=AS_ROOT).wait(60), 23)
                self.assertRegex(self.errors(), LOST)
                self.assert_lost(self.report("r.json"))
        self.assertEqual(self.start([], "chroot lose", fixed=True, before=AS_ROOT).wait(60), 0)
        self.assertEqual(self.errors(), "")

    def test_a_daemon_of_a_program_that_has_called_chroot(self):
        self.start(ASKING, "chroot handshake lose ready idle", before=AS_ROOT).wait(60)
        self.assert_lost(self.ask(self.ready()))


class Stopped(Server):
    def stop(self, steps, number=signal.SIGTERM, options=("--json", "r.json"), **more):
        process = self.start(options, steps, **more)
        self.ready()
        process.send_signal(number)
        return process.wait(60)

    def test_each_signal_gives_the_report_and_then_ends_the_program(self):
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            with self.subTest(number):
                self.assertEqual(self.stop("defaults lose listen idle-thread ready idle", number), -number)
                self.assertRegex(self.errors(), LOST)
                self.assertEqual(self.errors().count("leak of"), 1)
                self.assert_lost(self.report("r.json"))
        self.assertEqual(self.stop("lose listen busy-thread ready idle", fixed=True), -signal.SIGTERM)
        self.assertEqual((self.errors(), self.report("r.json")["verdict"]), ("", "clean"))

    def test_inside_malloc_and_fork_and_just_before_exit(self):
        for steps in ("ready churn", "ready keep-forking", "ready nap") * 2:
            with self.subTest(steps):
                self.assertEqual(self.stop("lose " + steps), -signal.SIGTERM)
                self.assertRegex(self.errors(), LOST)

    def test_no_exec_outlives_it_nor_code_that_has_sent_it(self):
        for _ in range(10):
            self.assertEqual(self.stop("ready again", options=[]), -signal.SIGTERM)
        self.assertEqual(self.start([], "lose kill-and-abort idle").wait(60), -signal.SIGTERM)
        self.assertRegex(self.errors(), LOST)

    def test_while_the_command_waits(self):
        self.assertEqual(self.stop("lose ready idle", options=["--strict"]), -signal.SIGTERM)
        self.assertRegex(self.errors(), LOST)
        self.assertNotIn("no complete check", self.errors())
        self.assertEqual(self.stop("lose ready idle", options=["--explain"]), -signal.SIGTERM)
        self.assertRegex(self.errors(), f"(?s){LOST}.*not explained: a signal stopped the program")

    def test_the_program_s_own_handler_is_untouched(self):
        self.assertEqual(self.stop("lose handle ready idle"), 7)
        self.assertNotIn("leak of", self.errors())
        self.assertEqual(self.stop("lose handle-and-raise ready idle"), -signal.SIGTERM)
        self.assertRegex(self.errors(), "(?s)^handled\n.*" + LOST)

    def slow_symbolizer(self):
        """It says when it has started, and goes on once the file `go` is there."""
        script = (b'#!/bin/sh\n: >started\n'
                  b'until [ -e go ] || [ ! -e started ]; do sleep 0.02; done\nexec addr2line "$@"\n')
        return ["--set", f"symbolizer={self.file('addr2line.sh', script, 0o755)}"]

    def test_a_second_signal_ends_it_at_once(self):
        process = self.start(self.slow_symbolizer(), "lose ready idle")
        self.ready()
        process.terminate()
        until((self.folder / "started").exists)
        process.send_signal(signal.SIGINT)
        self.assertEqual((process.wait(10), self.errors()), (-signal.SIGINT, ""))

    def test_one_during_another_check_waits_for_that(self):
        for steps, options in (("lose ready", []), ("lose ready idle", ASKING)):
            with self.subTest(steps):
                process = self.start(self.slow_symbolizer() + options, steps)
                if options:
                    os.kill(self.ready(), signal.SIGUSR1)
                until((self.folder / "started").exists)
                process.terminate()
                (self.folder / "go").touch()
                self.assertEqual(process.wait(60), -signal.SIGTERM)
                self.assertRegex(self.errors(), LOST)
                self.assertEqual((self.folder / "r.1.json").exists(), bool(options))


class Followed(Server):
    WAYS = ("daemon", "fork-exit setsid", "fork-_exit setsid fork-_exit", "fork-exit setsid fork-exit",
            "fork-exit fork-exit", "handshake", "double-fork", "daemon exec")

    def to_its_end(self, steps, **more):
        status = self.start(["--json", "r.json"], steps + " ready", **more).wait(60)
        server = self.ready()
        until(lambda: has_ended(server))
        report = self.report("r.json")
        self.assertEqual((status, report["process"]), (0, server), self.errors())
        return report

    def test_into_the_background(self):
        for way in self.WAYS:
            with self.subTest(way):
                self.assert_lost(self.to_its_end(way + " lose"))
                self.assertRegex(self.errors(), "^$" if way == "daemon exec" else LOST)  # It starts with no stderr.
                self.assertEqual(self.to_its_end(way + " lose", fixed=True)["verdict"], "clean")
                self.assertEqual(self.errors(), "")

    def test_the_daemon_answers_for_what_came_before_the_fork(self):
        for program in (SERVER, BIN / "server_linked"):
            report = self.to_its_end("lose listen fork-_exit setsid fork-exit", program=program)
            self.assert_lost(report)
            self.assertEqual(self.errors().count("leak of"), 2)

    def test_it_answers_both_kinds_of_signal(self):
        self.start(ASKING, "lose double-fork ready idle").wait(60)
        server = self.ready()
        self.assert_lost(self.ask(server))
        os.kill(server, signal.SIGTERM)
        until(lambda: has_ended(server))
        self.assert_lost(self.report("r.json"))

    def test_it_is_recorded(self):
        for way in ("daemon", "double-fork", "chroot handshake"):
            with self.subTest(way):
                self.start(["--record=heap", "--record-interval=20"], way + " remember ready idle", before=AS_ROOT)
                server = self.ready()
                until(lambda: "remember" in (self.folder / "heap").read_text())
                self.assertEqual(json.loads((self.folder / "heap").read_text().split("\n")[0])["process"], server)
                os.kill(server, signal.SIGKILL)

    def test_a_program_that_launches_another_is_checked_in_full(self):
        for way in ("launch", "launch-twice") * 3:
            with self.subTest(way):
                process = self.start(["--strict", "--json", "r.json"], way)
                self.assertEqual((process.wait(60), self.errors(), self.report("r.json")["verdict"]), (0, "", "clean"))
                self.assertEqual(self.start([], "listen " + way).wait(60), 23)

    def test_a_parent_still_answers_for_its_memory_and_its_later_descriptors(self):
        for steps, status in (("lose leave-helper", 23), ("leave-helper listen helper", 23),
                              ("listen leave-helper", 0)):
            with self.subTest(steps):
                self.assertEqual(self.start([], steps).wait(60), status)

    def test_a_helper_that_its_parent_outlives_is_not_the_program(self):
        process = self.start(["--json", "r.json"], "helper")
        self.assertEqual((process.wait(60), self.errors(), self.report("r.json")["process"]), (0, "", process.pid))
        self.assertEqual(self.start([], "lose helper").wait(60), 23)


class SystemObjects(Server):
    def test_at_exit_they_are_only_listed_even_under_strict(self):
        result = run("tenure", "run", "--strict", "--show", "listed", "--", SERVER, "objects")
        self.assertEqual(result.returncode, 0, result.stderr)
        for what in ("1 timer", r"1 library handle \(libz.so.1\)", "1 child process"):
            self.assertRegex(result.stderr, what)
