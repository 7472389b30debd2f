"""tenure.pc names the libraries that glibc kept apart until 2.34. It is Meson's if MESON is set, else CMake's."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from programs import BIN, SOURCE

USES_BOTH = """
#include <dlfcn.h>
#include <pthread.h>
int main() { return dlsym(RTLD_DEFAULT, "main") != nullptr && pthread_join({}, nullptr) == 0; }
"""


def generated(folder):
    if "MESON" not in os.environ:
        return BIN.parent / "tenure.pc"
    subprocess.run([os.environ["MESON"], "setup", "-Dtests=false", "-Dtrack=disabled", folder, SOURCE], check=True)
    return folder / "meson-private/tenure.pc"


class PkgConfig(unittest.TestCase):
    def test_its_libraries_link_the_loaders_and_the_threads_functions(self):
        with tempfile.TemporaryDirectory() as folder:
            libraries = re.search(r"^Libs:(.*)", generated(Path(folder)).read_text(), re.MULTILINE)[1].split()
            self.assertCountEqual(libraries, ["-pthread", "-ldl"])
            subprocess.run([os.environ["CXX"], "-xc++", "-", *libraries], input=USES_BOTH, text=True, cwd=folder,
                           check=True)
