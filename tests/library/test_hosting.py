"""Threads, forks, locales and cancelled calls change no result. host.c makes every kind of call."""

import subprocess
import tempfile

import charcnn_reference
import pytest
import tiny_models

SMALL = {"num_hidden_layers": 2, "intermediate_size": 40}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("hosting")


@pytest.fixture(scope="module")
def mlm(folder):
    return tiny_models.write(folder / "mlm", "bert", "mlm", **SMALL)


@pytest.fixture(scope="module", params=["roberta", "charcnn", "lstm", "wordcnn"])
def victim(request, folder, buckler):
    kind = request.param
    if kind == "roberta":
        return tiny_models.write_undecided(folder / kind, tiny_models.SENTENCES, kind, **SMALL)
    if kind == "charcnn":
        return charcnn_reference.CharCNN(204, 8, 8, 2).save(folder / kind)
    rows = folder / "rows.tsv"
    rows.write_text("text\tlabel\n" + "it was good today\t0\nthe soup is not dull\t1\n" * 10)
    buckler.run("train", "--model", kind, "--train", rows, "--epochs", 1, "--output", folder / kind)
    return folder / kind


@pytest.fixture(scope="module")
def host(buckler, folder, victim, mlm):
    def run(mode, threads=2, build=buckler, env=None):
        program = build.beside("tests/library/host")
        done = program.run(mode, victim, mlm, tempfile.mkdtemp(dir=folder), threads, env=env)
        assert done.stderr == ""
        return dict(line.split() for line in done.stdout.splitlines())

    return run


@pytest.fixture(scope="module")
def expected(host):
    digests = host("alone", threads=1)
    assert len(set(digests.values())) > 10
    return digests


for_the_encoder = pytest.mark.parametrize("victim", ["roberta"], indirect=True)


def test_threads_share_every_handle(host, expected):
    assert host("threads") == expected


@pytest.mark.parametrize("mode", ["threads", "cancel"])
def test_sharing_and_cancelling_leak_nothing_and_spoil_no_handle(host, sanitized, mode):
    assert host(mode, build=sanitized) == host("alone", threads=1, build=sanitized)


@for_the_encoder
def test_a_forked_child_uses_its_parents_handles(host, expected):
    assert host("fork") == expected


@for_the_encoder
def test_a_locale_with_decimal_commas_and_a_dotless_i(host, expected, tmp_path):
    name = "tr_TR.ISO-8859-9"
    subprocess.run(["localedef", "-i", "tr_TR", "-f", "ISO-8859-9", tmp_path / name], check=True)
    assert host("alone", env={"LOCPATH": str(tmp_path), "LC_ALL": name}) == expected
