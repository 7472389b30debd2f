"""The manual's C and C++ come from files that are compiled and run, and its links lead somewhere."""

import re
import unittest

from programs import SOURCE

PAGES = [*SOURCE.glob("*.md"), *SOURCE.glob("docs/**/*.md"), *SOURCE.glob("examples/**/*.md")]

# What opens a block, and the files that it may come from.
CXX, C = r"cpp|c\+\+|cxx", "c"
FILES = {CXX: "*.[ch]pp", C: "*.c"}


def without_indentation(text):
    return "\n" + "".join(line.strip() + "\n" for line in text.splitlines())


def without_blocks(page):
    return re.sub(r"```.*?```", "", page, flags=re.DOTALL)


def strays(page, sources, language=CXX):
    """The blocks of a page in one language that are no run of lines in any of the sources."""
    blocks = re.findall(rf"^ *```(?:{language})\n(.*?)^ *```", page, re.MULTILINE | re.DOTALL)
    return [block for block in blocks if not any(without_indentation(block) in source for source in sources)]


def anchors(page):
    """The names that GitHub gives a page's headings. It numbers those that repeat."""
    headings = re.findall(r"^#+ +(.*)", without_blocks(page), re.MULTILINE)
    names = [re.sub(r"[^\w\- ]", "", heading.strip().lower()).replace(" ", "-") for heading in headings]
    return [f"{name}-{names[:at].count(name)}" if name in names[:at] else name for at, name in enumerate(names)]


def links(page):
    """The file and the anchor of each relative link. Either may be empty."""
    return re.findall(r"\]\(([^)#:\s]*)(?:#([^)]*))?\)", re.sub(r"`[^`\n]*`", "", without_blocks(page)))


class Docs(unittest.TestCase):
    def test_a_changed_or_partial_line_is_noticed(self):
        sources = [without_indentation("int main() {\n  int first;\n  int second;\n}\n")]
        for fence, language, other in (("cpp", CXX, C), ("c", C, CXX)):
            self.assertEqual(strays(f"```{fence}\nint first;\nint second;\n```\n", sources, language), [])
            for block in ("int second;\nint first;\n", "first;\n", "int third;\n"):
                self.assertEqual(strays(f"```{fence}\n{block}```\n", sources, language), [block])
                self.assertEqual(strays(f"```{fence}\n{block}```\n", sources, other), [])

    def test_every_block_is_from_a_compiled_file(self):
        self.assertTrue(PAGES)
        for language, pattern in FILES.items():
            sources = [without_indentation(path.read_text(errors="replace"))
                       for folder in ("examples", "tests") for path in (SOURCE / folder).rglob(pattern)]
            for page in PAGES:
                with self.subTest(page=page.name, files=pattern):
                    self.assertEqual(strays(page.read_text(), sources, language), [])

    def test_headings_and_links_are_read_as_github_reads_them(self):
        page = "# 1. It's `fail_each`\n```sh\n# comment\n```\n## Limits\n## Limits\n"
        self.assertEqual(anchors(page), ["1-its-fail_each", "limits", "limits-1"])
        page = "[`a`](a.md) [b](b.md#x) [c](#y) [d](https://example.org/#z) `[e](e.md)`"
        self.assertEqual(links(page), [("a.md", ""), ("b.md", "x"), ("", "y")])

    def test_every_relative_link_leads_to_a_file_and_a_heading(self):
        for page in PAGES:
            for file, anchor in links(page.read_text()):
                with self.subTest(page=page.name, file=file, anchor=anchor):
                    target = page.parent / file if file else page
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors(target.read_text()))
