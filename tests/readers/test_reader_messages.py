"""The command line shows a reader's messages with options in place of its arguments."""

import pytest

TABLE = "time,query\n3/2/2021 10:00{},example.com\n"


@pytest.mark.parametrize(
    ("arguments", "text", "message"),
    [
        (["score", "--enrich"], "domain,dga_score\nexample.com,1\n", "which --enrich would add"),
        (["hunt", "--time-field=at"], '{"domain":"example.com"}\n', "no record has 'at': check --time-field"),
        (["hunt"], TABLE.format(""), "is read day first: pass --month-first if"),
        (["hunt"], TABLE.format(" AM"), "is read month first: pass --day-first if"),
    ],
)
def test_the_command_line_names_its_option(cli, arguments, text, message):
    assert message in cli(*arguments, input=text).stderr
