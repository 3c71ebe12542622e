"""--allow tables with a column of clients."""

import pytest

from dga.cli import run
from dga.cli.allow_files import read_allow_file
from dga.errors import InputError


@pytest.fixture
def read(tmp_path, parser):
    def call(text):
        (path := tmp_path / "ours.csv").write_bytes(text.encode())
        file = read_allow_file(str(path), parser)
        return list(file.names), list(file.clients), list(file.paired_clients)

    return call


@pytest.mark.parametrize(
    "text",
    [
        "ip,reason\n10.0.8.0/24,lab\npc7,sandbox\n",
        "\ufeffAllowed hosts\r\n\r\nReason;IP Address\r\nlab;10.0.8.0/24\r\n;\r\nsandbox;pc7\r\n",
        '# ours\n"Client","Note"\n"10.0.8.0/24","lab, see\nwiki.example.com"\n#pc8,old\npc7,\n',
        "ip\thostname\n10.0.8.0/24\tlab\npc7\tsandbox\n",
        "client,domain\n10.0.8.0/24,\npc7,\n",
    ],
)
def test_a_table_of_clients(read, text):
    assert read(text) == ([], ["10.0.8.0/24", "client:pc7"], [])


def test_a_client_beside_a_name_is_not_allowed(read, tmp_path, capsys):
    text = "client,domain\n10.0.8.5,example.com\n10.0.8.6,\n,example.org\n*,example.net\n"
    assert read(text) == (["example.com", "example.org", "example.net"], ["10.0.8.6"], ["10.0.8.5"])
    (tmp_path / "empty.log").touch()
    assert run(["hunt", "--allow", str(tmp_path / "ours.csv"), str(tmp_path / "empty.log")]) == 0
    (message,) = capsys.readouterr().err.splitlines()
    assert "allows the name for every client, and does not allow the client: 10.0.8.5" in message


@pytest.mark.parametrize(
    "text", ["what,why\n10.0.8.5,lab\n10.0.8.6,lab\n", "what,why\nexample.com,ours\n" * 2]
)
def test_an_unknown_table_gets_advice_that_applies(read, text):
    with pytest.raises(InputError, match="a column titled domain or client") as caught:
        read(text)
    assert "field" not in str(caught.value)


def test_a_malformed_client_is_an_error(read):
    with pytest.raises(InputError, match=r"cannot allow '10\.0\.8\.256'"):
        read("ip,reason\n10.0.8.256,lab\n")
