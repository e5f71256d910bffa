"""Adds up JUnit reports into one last line. A report that is missing counts as a failure."""

import argparse
import sys
from pathlib import Path
from xml.etree import ElementTree


def main(reports, failed):
    passed = skipped = 0
    for path in reports:
        if not path.exists():
            print(f"{path} is missing: that step did not finish")
            failed += 1
            continue
        for case in ElementTree.parse(path).iter("testcase"):
            outcomes = {child.tag for child in case}
            if outcomes & {"failure", "error"}:
                failed += 1
            elif "skipped" in outcomes:
                skipped += 1
            else:
                passed += 1
    if skipped:
        print(f"{skipped} skipped")
    print(f"{passed} passed, {failed} failed")
    return failed > 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", nargs="+", type=Path)
    parser.add_argument("--failed", type=int, default=0, help="failures outside the reports")
    sys.exit(main(**vars(parser.parse_args())))
