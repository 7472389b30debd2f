"""The commands of docs/servers.md lead to the lines that the page shows."""

import os
import re
import subprocess

from programs import BIN, PATIENCE, SOURCE
from samples import Case

# It waits less than an operator would. The descriptors then run out at the line that lowers their limit.
PREAMBLE = """
sleep() { until [ -e heap.json ]; do command sleep 0.01; done; command sleep 0.25; }
trap 'kill -KILL $server 2>/dev/null' EXIT
"""
RUN_OUT = "prlimit --pid $server --nofile=$(ls /proc/$server/fd | wc -l)\n"


def pattern_of(line):
    """Amounts differ from run to run; line numbers do not."""
    return re.sub(r"(?<![\d:])\d+(?:\\\.\d+)?(?!\d|\\ \\\|)", r"[\\d.]+", re.escape(line.strip()))


class Operator(Case):
    def test_the_page(self):
        blocks = re.findall(r"^```(\w*)\n(.*?)^```", (SOURCE / "docs/servers.md").read_text(), re.M | re.S)
        start, rising, run_out, stop = [text for language, text in blocks if language == "sh"]
        (self.folder / "server").symlink_to(BIN / "example_server")
        result = subprocess.run(["bash", "-c", PREAMBLE + start + rising + RUN_OUT + run_out + stop], cwd=self.folder,
                                env={**os.environ, "PATH": f"{BIN}:{os.environ['PATH']}"}, text=True,
                                stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=120 * PATIENCE)
        self.assertEqual(result.returncode, 143, result.stdout)
        self.assertRegex(result.stdout, r"Growth of \+[\d.]+ descriptors per cycle .*, from send_avatar")
        shown = [line for language, text in blocks if not language for line in text.splitlines() if line]
        self.assertEqual(len(shown), 8)
        for line in shown:
            self.assertRegex(result.stdout, pattern_of(line))
