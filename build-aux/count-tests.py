"""Counts the single cases in meson's testlog.json, where a whole program is one test."""

import json
import re
import sys
from collections import Counter


def count(result: str, output: str) -> Counter[str]:
    cases: Counter[str] = Counter()
    for line in output.splitlines():
        if re.match(r"ok \d+ .*# SKIP", line):
            cases["skipped"] += 1
        elif tap := re.match(r"(not )?ok \d", line):
            cases["failed" if tap[1] else "passed"] += 1
        elif re.match(r"\d+ \w+(, \d+ \w+)* in [\d.]+s", line):  # pytest's last line
            for number, outcome in re.findall(r"(\d+) (passed|failed|skipped|error)", line):
                cases[outcome.replace("error", "failed")] += int(number)

    # A crash or a timeout reports no failed case, and a script reports no cases at all.
    outcome = {"OK": "passed", "SKIP": "skipped"}.get(result, "failed")
    if not cases or (outcome == "failed" and not cases["failed"]):
        cases[outcome] += 1
    return cases


def main(log: str) -> None:
    total: Counter[str] = Counter()
    with open(log, encoding="utf-8") as lines:
        for test in map(json.loads, lines):
            output = test.get("stdout") or ""
            total += count(test["result"], output)
            for reason in re.findall(r"^(?:ok \d+ (.* # SKIP.*)|SKIPPED (.*))", output, re.M):
                print(f"Skipped: {''.join(reason).replace(' # SKIP', ':')}")
    print(f"{total['passed']} passed, {total['failed']} failed, {total['skipped']} skipped")


if __name__ == "__main__":
    main(sys.argv[1])
