"""A replaced file is as open, or as private, as it was."""

import os

import pytest

from dga._util.files import atomic_write

pytestmark = pytest.mark.skipif(os.name != "posix", reason="modes and record_indices are POSIX's")


def test_the_draft_of_a_private_file_is_private(tmp_path):
    (model := tmp_path / "site.dga").touch(0o600)
    with atomic_write(model) as file:
        assert os.fstat(file.fileno()).st_mode & 0o777 == 0o600


def test_the_owner_stays(tmp_path):
    if os.geteuid():
        pytest.skip("only root can give a file away")
    (model := tmp_path / "site.dga").touch()
    os.chown(model, 1234, 5678)
    with atomic_write(model) as file:
        file.write(b"new")
    assert (model.stat().st_uid, model.stat().st_gid, model.read_bytes()) == (1234, 5678, b"new")
