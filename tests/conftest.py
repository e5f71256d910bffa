"""Makes each cmocka program a pytest item, and keeps tests out of the user's own map store."""

import subprocess

import pytest
from harness import BUILD, ROOT, need


class UnitProgram(pytest.Item):
    def runtest(self):
        program = BUILD / self.path.relative_to(ROOT).with_suffix("")
        done = subprocess.run([program], cwd=ROOT, stdout=subprocess.PIPE,
                              stderr=subprocess.STDOUT, text=True, errors="replace", timeout=600)
        if done.returncode != 0:
            pytest.fail(done.stdout, pytrace=False)
        need("[  SKIPPED ]" not in done.stdout, f"what these lack:\n{done.stdout}")

    def reportinfo(self):
        return self.path, 0, self.name


class UnitSource(pytest.File):
    def collect(self):
        yield UnitProgram.from_parent(self, name=self.path.stem)


def pytest_collect_file(file_path, parent):
    if file_path.suffix == ".c" and file_path.name.startswith("test_"):
        return UnitSource.from_parent(parent, path=file_path)
    return None


@pytest.fixture(autouse=True)
def private_store(tmp_path, monkeypatch):
    monkeypatch.setenv("SFKIT_DIR", str(tmp_path / "default-store"))
