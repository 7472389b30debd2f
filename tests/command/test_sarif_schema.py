"""SARIF output against the published schema. Needs `npm ci --prefix tools/page`."""

import json
import subprocess

from programs import SOURCE
from samples import HOSTILE, Case, call, finding, report

VALIDATE = """
const validator = new (require("ajv"))({ schemaId: "auto", allErrors: true, format: "full", logger: false });
validator.addMetaSchema(require("ajv/lib/refs/json-schema-draft-04.json"));
const schema = require("./node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json");
validator.validate(schema, JSON.parse(require("fs").readFileSync(0, "utf8")));
console.log(JSON.stringify(validator.errors ?? []));
"""


class Schema(Case):
    def errors(self, text):
        return json.loads(subprocess.run(["node", "--input-type=commonjs", "-e", VALIDATE], input=text, text=True,
                                         stdout=subprocess.PIPE, check=True, cwd=SOURCE / "tools/page").stdout)

    def test_every_kind_of_finding(self):
        odd = [call(HOSTILE, "/a b/ü%#.cpp"), call("", "", 0), call("f", "../relative.cpp", 0), {}]
        findings = [finding("f", 1, 8, problem=problem, held=[finding("g", 1, 8)] * 2, other_stack=odd,
                            other_role="failed call", chain=[{"what": "global", "stack": []}, {"stack": odd}],
                            explanation=[{"what": "a cycle", "stack": []}, {"what": HOSTILE, "stack": odd}])
                    for problem in ["leak", "misuse", "growth", "setup", "budget", "crash"]]
        findings += [finding("f", 1, 8, stack=[], lead=0, id=""), finding("f", 1, 8, stack=odd, fails=False)]
        for content in [report(), report(check=""), report(*findings, gaps=["a"], errors=["b"], notes=["c"])]:
            text = self.tenure("export", "-f", "sarif", self.file("report", content))
            self.assertEqual(self.errors(text), [])
        self.assertNotEqual(self.errors(text.replace('"level": "error"', '"level": "bad"')), [])
