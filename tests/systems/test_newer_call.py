"""A descriptor from CALL, which only a newer C library has, comes with its stack."""

import os

from twins import PROCESS, TwinTest

FORMS = {"pidfd_spawn": ["pidfd_spawn", "pidfd_spawnp"], "openat2": ["openat2"]}


class NewerCall(TwinTest):
    def test_the_descriptor_has_a_stack(self):
        for call in FORMS[os.environ["CALL"]]:
            with self.subTest(call):
                self.assert_caught(PROCESS, f"calls_{call}", stack=f"^{call} .*calls_{call}")
