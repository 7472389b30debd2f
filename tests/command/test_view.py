"""tenure view, in a tmux server of its own."""

import os
import re
import shlex
import signal
import socket
import subprocess

from programs import BIN
from samples import HOSTILE, Case, call, encode, recording, until


class Terminal(Case):
    def tmux(self, *args):
        return subprocess.run(["tmux", "-u", "-f", "/dev/null", "-S", self.folder / "tmux", *map(str, args)],
                              check=True, capture_output=True, encoding="utf-8",
                              env={**os.environ, "SHELL": "/bin/sh"}).stdout

    def view(self, *args, env=""):
        """The shell around it notes its process id, its status and whether the terminal's modes came back."""
        command = shlex.join([str(BIN / "tenure"), "view", *map(str, args)])
        script = self.file("script", f"""
            ulimit -c 0; trap : INT; unset NO_COLOR; modes=$(stty -g); echo shell before
            LC_ALL=C.UTF-8 TERM=screen-256color {env} sh -c 'echo $$ > pid; exec "$@"' - {command}
            status=$?; [ "$modes" = "$(stty -g)" ] && echo restored with $status; exec cat""".encode())
        self.tmux("new-session", "-d", "-x", 100, "-y", 30, "-c", self.folder, f"sh {script}")
        self.addCleanup(self.tmux, "kill-server")

    def screen(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def shows(self, pattern, *keys):
        if keys:
            self.tmux("send-keys", *keys)
        return until(lambda: re.search(pattern, self.screen()), lambda: f"no {pattern} in\n{self.screen()}")

    def restored(self, status, *keys):
        self.shows(f"(?s)shell before.*restored with {status}\n", *keys)
        self.assertEqual(self.tmux("display", "-p", "#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}"), "0 1 0\n")


class Files(Terminal):
    def test_it_plays_steps_and_quits(self):
        self.view(self.file("heap", recording(5)))
        self.shows(r"(?s)app \(7\) +ended  frame 5/5.*in 1,004"
                   r".*pinned 256 pages \(1.0 MiB\), 256 by keep_survivor app.cpp:40"
                   r".*2.0 MiB +512 +50% +fill_table app.cpp:20")
        self.shows(r"(?s)paused  frame 3/5.*in 1,002", "Left", "Left")
        self.shows("paused  frame 4/5", "Right")
        self.shows("paused  frame 1/5", "Home", "Left")
        self.shows("ended  frame 5/5", "Space")
        self.restored(0, "q")

    def test_it_ends_before_the_program_empties_its_heap(self):
        lines = recording(4)
        lines[-2].update(live={"count": 0, "bytes": 0}, sites=[])
        self.view(self.file("heap", lines))
        self.shows(r"(?s)ended  frame 3/4.*in 1,002")
        self.shows(r"(?s)exiting  frame 4/4.*0 B in 0", "Right")
        self.shows("ended  frame 3/4", "End")

    def test_a_fall_that_leaves_survivors_is_shown(self):
        lines = recording(4)
        lines[-2].update(live={"count": 300, "bytes": 300}, sites=[{"site": 1, "count": 5, "bytes": 5}])
        self.assertIn("frame 4/4", self.tenure("view", self.file("heap", lines)))

    def test_colours_tell_ages_and_sites_apart(self):
        self.view(self.file("heap", recording(1)))

        def colours():
            return set(re.findall(r"38;5;(\d+)m([█░▪])\2{9}", self.screen("-e")))

        self.shows("(?s)by age.*quit")
        self.assertLessEqual({("32", "█"), ("214", "█"), ("168", "▪")}, colours())
        self.shows(r"(?s)by site.*██ +25.0 KiB", "c")
        self.assertLessEqual({("32", "█"), ("214", "░")}, colours())
        self.assertNotIn(("214", "█"), colours())
        self.shows(r"(?s)pinned pages.*site\n[^\n]*keep_survivor", "c")

    def test_it_is_readable_without_colour_or_unicode(self):
        self.view(self.file("heap", recording(1)), env="NO_COLOR=1 LC_ALL=C")
        self.shows(r"(?s)y Y young  o O old  ! pinned.*O{80}.*Y{80}.*!{80}.*\.{80}.*quit")
        self.assertTrue(self.screen().isascii())
        self.assertNotRegex(self.screen("-e"), r"\[(3[0-8]|9\d)")
        self.shows(r"(?s)A{80}.*b{80}.*\n A +2.0 MiB.*\n B +25.0 KiB", "c")

    def test_zoom_pointer_and_stack(self):
        self.view(self.file("heap", recording(1)))
        self.shows("1 char = 4.0 KiB")
        self.shows("0x7f0000001000  0 B young, 4.0 KiB old, 0 B free  fill_table", "l")
        self.shows(r"100 B old, 3.9 KiB free \(pinned\)  keep_survivor app.cpp:40", *"jjjjjjj")
        self.shows(r"#1  keep_survivor app.cpp:40\n #2  main app.cpp:99", "s")
        self.shows(r"(?s)4 chars = 4.0 KiB, zoom 2.*▪\+▪.*\(pinned\)", "+", "+")
        self.shows("2 chars = 4.0 KiB, zoom 1", "-")

    def test_sites_with_one_label_are_told_apart_by_their_callers(self):
        lines = recording(1)
        for site, caller in zip(lines[1:3], ["load", "save"]):
            site["stack"][1:] = [call("xmalloc"), call("grow"), call(caller), call("main")]
        self.view(self.file("heap", lines))
        self.shows("xmalloc app.cpp:10 via load app.cpp:10\n.*xmalloc app.cpp:10 via save")

    def test_it_follows_a_resize(self):
        self.view(self.file("heap", recording(1)))
        self.shows("frame 1/1")
        self.tmux("resize-window", "-x", 150, "-y", 50)
        self.shows(r"(?s)█{135}\n.*q quit[^\n]*\n$")
        self.tmux("resize-window", "-x", 20, "-y", 5)
        self.shows("Too small")
        self.tmux("resize-window", "-x", 60, "-y", 16)
        self.shows(r"(?s)frame 1/1.*█{58}\n.*fill_table.*q quit")

    def test_names_cannot_drive_the_terminal(self):
        data = encode(recording(1, function="漢字o\u0308" + HOSTILE))
        self.view(self.file("heap", data.replace(b"owned", b"own\xffed")))
        self.shows(re.escape("漢字o\u0308") + ".*" + re.escape("\\x1b]0;own\ufffded\\x07"))
        self.assertNotIn("own", self.tmux("display", "-p", "#{pane_title}"))

    def test_it_follows_a_file_that_grows_or_starts_anew(self):
        whole = encode(recording(3))
        path = self.file("heap", whole[:-2000])
        self.view(path)
        self.shows("cut off  frame 2/2")
        with path.open("ab") as file:
            file.write(whole[-2000:])
        self.shows("ended  frame 3/3")
        self.file("heap", recording(1, function="second_run"))
        self.shows("(?s)frame 1/1.*second_run")

    def test_an_unknown_terminal(self):
        self.view(self.file("heap", recording(1)), env="TERM=unheard-of")
        self.shows("cannot draw on a terminal")
        self.restored(2)


class Sockets(Terminal):
    def setUp(self):
        super().setUp()
        self.path = self.folder / "heap.sock"

    def listen(self):
        self.view(self.path)
        self.shows("tenure run --record .*heap.sock -- PROGRAM")

    def connect(self):
        connection = self.enterContext(socket.socket(socket.AF_UNIX))
        connection.connect(str(self.path))
        return connection

    def test_two_commands_give_a_moving_picture(self):
        self.listen()
        self.assertEqual(self.path.stat().st_mode & 0o777, 0o600)
        with subprocess.Popen([BIN / "tenure", "run", "--record", self.path, "--record-interval", "50", "--",
                               BIN / "subject", "grow"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            self.shows(r"subject \(\d+\) +live  frame")
            os.write(process.stdin.fileno(), b"\n" * 200)
            self.shows(r"977 KiB +1,000 .* remember subject.cpp")
            paused = self.shows(r"paused  frame (\d+)/", "Space")[1]
            self.shows(rf"paused  frame {paused}/(?!{paused} )")
            self.shows(rf"live  frame (?!{paused}/)", "Space")
        self.shows("ended")
        self.tenure("run", "--record", self.path, "--", BIN / "fragmentation", "pinning", 0)
        self.shows(r"(?s)fragmentation .*ended"
                   r".*pinned [34],\d\d\d pages [^\n]* by parse_event fragmentation.cpp.*▪{20}")
        self.restored(0, "q")
        self.assertFalse(self.path.exists())

    def test_a_writer_that_dies_leaves_its_picture_and_bad_input_ends_the_view(self):
        with socket.socket(socket.AF_UNIX) as stale:
            stale.bind(str(self.path))
        self.listen()
        with self.connect() as connection:
            connection.sendall(encode(recording(3))[:-2000])
        self.shows("cut off  frame 2/2")
        self.connect().sendall(b"hello")
        self.shows("not a report or a recording")
        self.restored(2)

    def test_it_leaves_a_socket_in_use_alone(self):
        other = self.enterContext(socket.socket(socket.AF_UNIX))
        other.bind(str(self.path))
        other.listen()
        self.view(self.path)
        self.shows("another program is listening")
        self.restored(2)
        self.assertTrue(self.path.exists())

    def ended_by(self, number):
        self.listen()
        os.kill(int((self.folder / "pid").read_text()), number)
        self.restored(128 + number)
        self.assertFalse(self.path.exists())

    def test_termination_restores_the_terminal(self):
        self.ended_by(signal.SIGTERM)

    def test_a_crash_restores_the_terminal(self):
        self.ended_by(signal.SIGSEGV)

    def test_control_c_restores_the_terminal(self):
        self.listen()
        self.restored(130, "C-c")
