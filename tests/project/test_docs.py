"""The manual's C++ comes from files that are compiled and run, and its links lead somewhere."""

import re
import unittest

from programs import SOURCE

PAGES = [*SOURCE.glob("*.md"), *SOURCE.glob("docs/**/*.md"), *SOURCE.glob("examples/**/*.md")]


def without_indentation(text):
    return "\n" + "".join(line.strip() + "\n" for line in text.splitlines())


def strays(page, sources):
    """The C++ blocks of a page that are no run of lines in any of the sources."""
    blocks = re.findall(r"^ *```(?:cpp|c\+\+|cxx)\n(.*?)^ *```", page, re.MULTILINE | re.DOTALL)
    return [block for block in blocks if not any(without_indentation(block) in source for source in sources)]


class Docs(unittest.TestCase):
    def test_a_changed_or_partial_line_is_noticed(self):
        sources = [without_indentation("int main() {\n  int first;\n  int second;\n}\n")]
        self.assertEqual(strays("```cpp\nint first;\nint second;\n```\n", sources), [])
        for block in ("int second;\nint first;\n", "first;\n", "int third;\n"):
            self.assertEqual(strays(f"```cpp\n{block}```\n", sources), [block])

    def test_every_block_is_from_a_compiled_file(self):
        sources = [without_indentation(path.read_text(errors="replace"))
                   for folder in ("examples", "tests") for path in (SOURCE / folder).rglob("*.[ch]pp")]
        self.assertTrue(PAGES)
        for page in PAGES:
            with self.subTest(page=page.name):
                self.assertEqual(strays(page.read_text(), sources), [])

    def test_every_relative_link_leads_to_a_file(self):
        for page in PAGES:
            prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
            for target in re.findall(r"\]\(([^)#:\s]+)(?:#[^)]*)?\)", prose):
                with self.subTest(page=page.name, target=target):
                    self.assertTrue((page.parent / target).exists())
