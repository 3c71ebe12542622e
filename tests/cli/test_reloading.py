"""Opening the model and the allow files again."""

import os
import shutil

import pytest
import typer

import dga.model.model
from dga.cli import options
from dga.cli.reloading import opener, reopen, with_opener
from dga.model import SHIPPED, shipped_model

NAME = "xjkqwzrtplmvbn.com"
FAILED = "dga: reload failed, so the old model and allow lists stay: "


@pytest.fixture
def model(tmp_path):
    return shutil.copy(SHIPPED, tmp_path / "model.dga")


def test_a_command_gets_a_function_that_opens_its_files_each_time(tmp_path, capsys):
    allow, received = tmp_path / "allow.txt", []
    app = typer.Typer()

    @app.command()
    @with_opener("open_files", options.open_detector_and_allow_files)
    def command(open_files):
        received.append(open_files)

    app(["--allow", str(allow), "--fpr", "1%"], standalone_mode=False)
    allow.write_text("example.org\n")
    old, _ = received[0]()
    allow.write_text(f"{NAME}\n10.0.0.1\n")
    new, files = reopen(received[0])
    assert (old.score(NAME).verdict, new.score(NAME).verdict) == ("dga", "benign")
    assert (new.fpr, files[0].clients) == (0.01, ["10.0.0.1"])
    assert capsys.readouterr().err == "dga: reloaded the model and allow lists\n"


@pytest.mark.parametrize("named_by", ["option", "environment", "default"])
def test_a_replaced_model_is_read_again(model, named_by, monkeypatch, request):
    request.addfinalizer(shipped_model.cache_clear)
    if named_by == "environment":
        monkeypatch.setenv("DGA_MODEL", str(model))
    elif named_by == "default":
        monkeypatch.setattr(dga.model.model, "SHIPPED", model)
    open_files = opener(options.open_detector, model=str(model) if named_by == "option" else None, allow=[])
    old = open_files().model
    old.replace(families=["renamed", *old.families[1:]]).save(model)
    assert reopen(open_files).model.families[0] == "renamed"


@pytest.mark.parametrize("size", [0, 1000, SHIPPED.stat().st_size])
def test_a_model_overwritten_in_place_is_refused_and_the_old_one_works(model, size, capsys):
    open_files = opener(options.open_detector, model=str(model), allow=[])
    old = open_files()
    model.write_bytes(bytes(size))
    assert reopen(open_files) is None
    assert old.score(NAME) == dga.score(NAME)
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith(f"{FAILED}{model} is not a dga model")


def test_a_missing_allow_file_fails_the_reload(tmp_path, capsys):
    allow = tmp_path / "allow.txt"
    assert reopen(opener(options.open_detector, allow=[str(allow)])) is None
    assert capsys.readouterr().err == f"{FAILED}{allow}: No such file or directory\n"


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs /dev/fd")  # noqa: PTH112
def test_a_drained_pipe_does_not_pass_for_an_empty_allow_file(capsys):
    output, source = os.pipe()
    os.write(source, NAME.encode())
    os.close(source)
    open_files = opener(options.open_detector, allow=[f"/dev/fd/{output}"])
    assert open_files().score(NAME).reason == "allowed"
    assert reopen(open_files) is None
    assert "is a pipe" in capsys.readouterr().err
    os.close(output)
