"""A program that is started as `ld.so ./app` is still itself."""

import re
import shutil
import tempfile
from pathlib import Path

from programs import BIN, run
from twins import PROCESS, WRAPPED, TwinTest

LOADER = re.search(rb"/[\w/]+/ld-linux[\w.-]+", WRAPPED.read_bytes())[0].decode()


class StartedByTheLoader(TwinTest):
    def test_names_are_the_programs(self):
        for program in (PROCESS, WRAPPED):
            with self.subTest(program.name):
                found = self.assert_caught(LOADER, f"./{program.name}", "no_child", stack="lose_handle.* main", cwd=BIN)
                self.assertEqual(Path(found["program"]), program.resolve())

    def test_suppressions_are_found_beside_the_program(self):
        with tempfile.TemporaryDirectory() as folder:
            program = shutil.copy(PROCESS, folder)
            self.assertEqual(run(LOADER, program, "nested_calls").returncode, 23)
            (Path(folder) / "beside.supp").write_text("leak:lose_block\n")
            result = run(LOADER, program, "nested_calls", options="suppressions=beside.supp", cwd="/")
        self.assertEqual(result.returncode, 0, result.stderr)

    def test_the_loaders_lock_is_found(self):
        result = run(LOADER, PROCESS, "child")
        self.assertEqual(result.returncode, 23, result.stderr)
        self.assert_silent(LOADER, PROCESS, "child", "fixed")
