"""GLib's and OpenSSL's closers, which are macros or take an address."""

import test_programs
from test_programs import site


class Libraries(test_programs.ProgramTest):
    def test_each_leak_keeps_the_line_that_acquired_it(self):
        self.assert_silent("wrap_libraries")
        self.assert_fails(["wrap_libraries", "leak"],
                          ("_GError", 1, site("libraries.cpp", "error")),
                          ("_GObject reference", 1, site("libraries.cpp", "group")),
                          ("openssl_free", 1, site("libraries_part.cpp", "text")))
