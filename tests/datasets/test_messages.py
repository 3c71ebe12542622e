"""A message names the Python argument in the library, and the option on the command line."""

import pickle

import pytest

from dga import InputError
from dga.cli import run
from dga.cli.options import with_option_names
from dga.datasets import LoadOptions, Role, read_source

UNKNOWN_TABLE = "who,what\nx,a.com\ny,b.com\n"
UNKNOWN_TEXT = "some plain words\n" * 30
HOSTS = "0.0.0.0 a.com\n"


@pytest.mark.parametrize(
    ("role", "text", "argument", "option"),
    [
        (Role.DGA, UNKNOWN_TABLE, "perhaps `field` 2", "perhaps --field 2"),
        (Role.BENIGN, UNKNOWN_TABLE, "perhaps `benign_field` 2", "perhaps --benign-field 2"),
        (Role.DGA, UNKNOWN_TEXT, "use `input_format`,", "use --input-format,"),
        (Role.BENIGN, UNKNOWN_TEXT, "use `benign_input_format`,", "use --benign-input-format,"),
        (Role.DGA, HOSTS, "`only_family`, or pass `all_dga`", "--only-family, or pass --all-dga"),
    ],
    ids=lambda value: value[:16],
)
def test_argument_and_option(parser, tmp_path, capsys, role, text, argument, option):
    files = {Role.DGA: tmp_path / "dga.txt", Role.BENIGN: tmp_path / "benign.txt"}
    for each, file in files.items():
        file.write_text(text if each is role else "example.com\n")

    with pytest.raises(InputError, match=argument) as caught:
        read_source(files[role], role, parser, LoadOptions())
    assert " --" not in str(caught.value)
    assert option in with_option_names(pickle.loads(pickle.dumps(caught.value)))  # as Spark sends it

    assert run(["evaluate", f"--dga={files[Role.DGA]}", f"--benign={files[Role.BENIGN]}"]) == 2
    assert option in capsys.readouterr().err


def test_text_from_a_benign_file_is_quoted_unchanged(parser, tmp_path):
    (file := tmp_path / "benign.txt").write_text("run it with --field\n" * 30)
    with pytest.raises(InputError, match="starts 'run it with --field'"):
        read_source(file, Role.BENIGN, parser, LoadOptions())
