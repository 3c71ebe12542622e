"""No line of a list or row of a table is lost in silence."""

import pytest
from test_readers import column, reading

from dga.readers.formats import generic_fields
from dga.readers.syntax.quoting import POSSIBLE_ROWS
from dga.readers.syntax.tables import TITLES
from dga.readers.titles import AMBIGUOUS_NAME_FIELDS


@pytest.mark.parametrize("title", [*generic_fields("name"), *AMBIGUOUS_NAME_FIELDS])
@pytest.mark.parametrize("above", [["wpad"], ["Printer", "NAS"], ["Not a name"], ["a(dot)example", "nas"]])
def test_a_title_further_down_a_list_is_a_name(above, title):
    lines = [*above, title, "printer", "a.example"]
    assert column(reading("\n".join(lines))) == lines


@pytest.mark.parametrize(
    ("text", "names", "passed_over"),
    [
        ("domain\na.example\n", ["a.example"], {}),
        ("host\na.example\nhost\n", ["a.example"], {TITLES: 2}),
        ('"wpad"\n"a.example"\n', ["wpad", "a.example"], {}),
        ('"Site"\n"a.example"\n', ["a.example"], {TITLES: 1}),
        ("wpad\nid,domain\n1,a.example\n", ["wpad", "a.example"], {}),
        ("wpad\nPrinter\nid,domain\n1,a.example\n", ["wpad", "a.example"], {"captions": 1}),
        ("id,domain\n1,a.example\n2,domain\nid,domain\n", ["a.example", "domain"], {}),
        ("domain,note\na.example\nb.example,x\n", ["a.example", "b.example"], {}),
    ],
)
def test_a_line_that_may_be_a_name_gives_a_row_or_is_counted(text, names, passed_over):
    reader = reading(text)
    assert (column(reader), reader.passed_over) == (names, passed_over)


@pytest.mark.parametrize(
    "line",
    [
        "{} # c",
        "{} ; c",
        "{}\t# c",
        "{} #c, d",
        " {} \t",
        "     12 {}",
        "12\t{}",
        "12345678901 {}",
        "  3 {} # c",
    ],
)
@pytest.mark.parametrize("above", [[], ["b.example"], ["wpad"], ["domain"]])
@pytest.mark.parametrize("name", ["a.example", "nas", "https://a.example/p;q#top"])
def test_a_count_or_a_comment_is_no_part_of_a_name(line, above, name):
    lines = [*above, line.format(name), line.format("c.example")]
    expected = [*(each for each in above if each != "domain"), name, "c.example"]
    assert column(reading("\r\n".join(lines))) == expected


def test_a_forced_list_gives_a_name_for_every_line():
    text = "domain\n  2 a.example\nb.example # c\nid,domain\n"
    assert column(reading(text, input_format="list")) == ["domain", "a.example", "b.example", "id,domain"]


@pytest.mark.parametrize(
    "line",
    ["not a name", "not a name # c", "3 not a name", "a.example b.example", "a.example;b", "1.5 a.example"],
)
def test_a_line_with_other_words_stays_whole(line):
    assert column(reading(f"c.example\n{line}\n")) == ["c.example", line]


@pytest.mark.parametrize("delimiter", ",\t;")
@pytest.mark.parametrize("last_note", ["x", 'screen 5"', '"quoted"', '"open again', '"quoted" in part'])
@pytest.mark.parametrize("name_first", [True, False])
@pytest.mark.parametrize("between", [0, 3, 20_000])
def test_a_stray_quote_joins_no_rows(delimiter, last_note, name_first, between):
    notes = ['"open', *["x"] * between, last_note]
    names = [f"n{number}.example" for number in range(len(notes))]
    rows = [("query", "note"), *zip(names, notes, strict=True)]
    reader = reading("".join(delimiter.join(row if name_first else row[::-1]) + "\n" for row in rows))
    assert (column(reader), reader.damaged) == (names, 0)


@pytest.mark.parametrize("delimiter", ",\t")
@pytest.mark.parametrize(
    "text",
    [
        'query,note\na.example,"one\n\n# two, three and four\nfive"\nb.example,x\n',
        'note,query\n"one\ntwo",a.example\n"three\r\nfour",b.example\n',
        'id,query,note\n"1\n2",a.example,"one\ntwo"\n3,b.example,x\n',
    ],
)
def test_a_quoted_cell_may_hold_lines(text, delimiter):
    reader = reading(text.replace(",", delimiter))
    assert (column(reader), reader.damaged, reader.passed_over) == (["a.example", "b.example"], 0, {})


@pytest.mark.parametrize("inside", ["b.example", "wpad,x"])
def test_a_line_in_a_cell_that_could_be_a_row_is_counted(inside):
    reader = reading(f'query,note\na.example,"one\n{inside}\nthe end"\n')
    assert (column(reader), reader.passed_over) == (["a.example"], {POSSIBLE_ROWS: 1})


def test_a_row_that_is_cut_inside_its_quoted_name_is_damaged():
    reader = reading('"id","query"\n"1","cut.exa\n"2","a.example"\n')
    assert (column(reader), reader.damaged, reader.first_damage.line) == (["a.example"], 1, 2)
