"""Plants one mistake of each kind in generated programs. TENURE_SEEDS=N tries N programs with each compiler."""

import os
import subprocess
from collections import Counter

from explaining import Case
from planting import generate, judge

BUILDS = [("g++", "-O0"), ("clang++", "-O0"), ("g++", "-O2"), ("clang++", "-O2")]


class Planted(Case):
    def test_nine_in_ten_get_the_guilty_line_and_none_a_wrong_one(self):
        verdicts = Counter()
        for seed in range(len(BUILDS) * int(os.environ.get("TENURE_SEEDS", "1"))):
            build = BUILDS[seed % len(BUILDS)]
            text, cases = generate(seed)
            source, program = self.folder / "planted.cpp", self.folder / "planted"
            source.write_text(text)
            subprocess.run([*build, "-std=c++17", "-g", "-pthread", source, "-o", program], check=True)
            for number, case in enumerate(cases):
                with self.subTest(seed=seed, build=build, kind=case.kind):
                    self.assertEqual(self.explain(program, number, "mended", status=0), [])
                    sentences = self.explain(program, number)
                    verdict = judge(case, self.findings)
                    verdicts[build[1], verdict] += 1
                    self.assertNotEqual(verdict, "wrong", sentences)
                    for name in case.names if build[1] == "-O0" else ():
                        self.assertIn(name, " ".join(sentences))
        print(dict(verdicts))
        self.assertGreaterEqual(verdicts["-O0", "right"] + verdicts["-O2", "right"], 0.9 * sum(verdicts.values()))
