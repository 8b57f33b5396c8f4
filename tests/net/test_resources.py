"""`buckler download` for data sets, lexicons and word models, against a mirror on the loopback."""

import csv
import gzip
import hashlib
import io
import json
import os
import resource
import subprocess
import tarfile
import threading
import zipfile
from dataclasses import replace
from functools import partial

import pytest
import torch
from mock_hub import MockMirror, Reply, wait_until

GITHUB = "raw.githubusercontent.com/"
AG_NEWS = GITHUB + "mhjabreel/CharCnn_Keras/master/data/ag_news_csv/"
AG_TRAIN_MD5 = "b1a00f826fdfbd249f79597b59e1dc12"
MR = "www.cs.cornell.edu/people/pabo/movie-review-data/rt-polaritydata.tar.gz"
NEGATIVE, POSITIVE = (f"rt-polaritydata/rt-polarity.{end}" for end in ("neg", "pos"))
VECTORS = (
    "github.com/nmrksic/counter-fitting/raw/master/word_vectors/counter-fitted-vectors.txt.zip"
)
TEXTATTACK = "textattack.s3.amazonaws.com/"
WORD_MODELS = {
    f"{kind}-{name}": f"{kind}/{name}"
    for kind in ("lstm", "cnn")
    for name in ("ag-news", "imdb", "mr", "sst2", "yelp")
} | {"cnn-mr": "cnn/rotten-tomatoes", "cnn-sst2": "cnn/sst"}


def tar_of(members):
    """A member is bytes, or the target of a symbolic link."""
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            if isinstance(content, str):
                info.type, info.linkname, content = tarfile.SYMTYPE, content, b""
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return gzip.compress(out.getvalue(), 1)


def zip_of(members, method=zipfile.ZIP_DEFLATED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return out.getvalue()


def rows_of(path):
    with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    assert header == ["text", "label"]
    return [(text, int(label)) for text, label in rows]


def assert_split_as_documented(folder, texts, one_in):
    """`texts` holds each class's."""
    labels = {text: label for label in (1, 0) for text in texts[label]}
    rows = sorted(labels.items(), key=lambda row: hashlib.sha256(row[0].encode()).digest())
    classes = [[row for row in rows if row[1] == label] for label in (0, 1)]
    test = {row for of_class in classes for row in of_class[one_in - 1 :: one_in]}
    assert rows_of(folder / "test.csv.gz") == [row for row in rows if row in test]
    assert rows_of(folder / "train.csv.gz") == [row for row in rows if row not in test]


MR_TEXTS = [[f'{mood} , "café" … {i % 5330}' for i in range(5331)] for mood in ("dull", "fine")]
MR_MEMBERS = {"rt-polaritydata.README.1.0.txt": b"Read me"} | {
    name: "".join(f"{text} \n" for text in texts).encode("cp1252")
    for name, texts in zip((NEGATIVE, POSITIVE), MR_TEXTS, strict=True)
}


class User:
    """Someone with no data folder yet, and a mirror that has MR."""

    def __init__(self, program, mirror, home):
        self.program, self.mirror, self.home, self.data = program, mirror, home, home / "data"
        self.env = {
            "BUCKLER_DATA": str(self.data),
            "BUCKLER_MIRROR": mirror.url,
            "no_proxy": "127.0.0.1",
        }
        mirror.files[MR] = tar_of(MR_MEMBERS)

    def download(self, name, status=0, **env):
        return self.program.run("download", name, env=self.env | env, status=status)

    def fail(self, name, **env):
        message = self.download(name, status=1, **env).stderr
        assert not [file for file in self.files() if not file.startswith("data/.downloads/")]
        return message

    def start(self, name, **options):
        command = [self.program.path, "download", name]
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, env=os.environ | self.env, **pipes, **options)

    def files(self):
        paths = self.home.rglob("*")
        return {str(path.relative_to(self.home)) for path in paths if not path.is_dir()}

    def assert_has_only_mr(self):
        assert self.files() == {"data/mr/train.csv.gz", "data/mr/test.csv.gz"}
        assert_split_as_documented(self.data / "mr", MR_TEXTS, 10)

    def change_replies(self, *changes):
        waiting = list(changes)
        self.mirror.tamper = lambda _, reply: replace(reply, **waiting.pop(0)) if waiting else None

    def kill_midway(self, name, path, size):
        hold = threading.Event()
        self.change_replies({"cut": size, "hold": hold})
        with self.start(name) as process:
            wait_until(lambda: path.exists() and path.stat().st_size == size)
            process.kill()
        hold.set()

    def ranges_asked(self):
        return [request.headers.get("Range") for request in self.mirror.requests]


@pytest.fixture
def user(sanitized, tmp_path):
    with MockMirror() as mirror:
        yield User(sanitized, mirror, tmp_path)


# ---- What arrives ----


def test_mr_is_decoded_shuffled_and_split_and_fetched_once(user):
    assert user.download("mr").stdout == f"{user.data}/mr\n"
    user.assert_has_only_mr()
    again = user.download("mr", BUCKLER_MIRROR="none")
    assert (again.stdout, again.stderr) == (f"{user.data}/mr\n", "")


def test_enron_is_gathered_from_six_archives(user):
    sizes = [(3672, 1500), (4361, 1496), (4012, 1500), (1500, 4500), (1500, 3675), (1500, 4500)]
    texts = [[], []]
    for part, counts in enumerate(sizes, 1):
        members = {f"enron{part}/Summary.txt": b"Legitimate"}
        for label, kind in enumerate(["ham", "spam"]):
            for i in range(counts[label]):
                text = f'Subject: {kind} {part} {i}\n£ 5 , "now"' if i else "Subject:"
                raw = (text + "\n").replace("\n", "\r\n").replace("£", "£\0").encode("latin-1")
                members[f"enron{part}/{kind}/{i:04}.2001-01-01.x.{kind}.txt"] = raw
                texts[label].append(text)
        address = f"www2.aueb.gr/users/ion/data/enron-spam/preprocessed/enron{part}.tar.gz"
        user.mirror.files[address] = tar_of(members)
    user.download("enron_spam")
    assert_split_as_documented(user.data / "enron_spam", texts, 5)


def test_the_neighbours_and_pairs_come_out_as_the_published_tables(user, data):
    names = ["counterfitted-neighbours-top8.tsv.gz", "counterfitted-pair-cosines.csv.gz"]
    table, pairs = (gzip.decompress((data / "lexicon" / name).read_bytes()) for name in names)
    lines = [line.split("\t") for line in table.decode().split("\n")[:-1]]
    lists = {"@@PADDING@@": [], "@@UNKNOWN@@": []} | {word: near for word, *near in lines}
    user.mirror.files |= {
        GITHUB + "dugu9sword/dne/b9f652c4b6609c0a62b91c88f21492b6edf348da/external_data/"
        "euc-top8-d0.7.json": json.dumps(lists).encode(),
        GITHUB + "QData/Reevaluating-NLP-Adversarial-Examples/b438d2c02df1/"
        "appx_1.2_finding_thresholds/syn_thresh/syn-pairs.csv": pairs,
    }
    user.download("counterfitted-neighbours")
    user.download("counterfitted-pairs")
    for name, expected in zip(names, [table, pairs], strict=True):
        assert gzip.decompress((user.data / "lexicon" / name).read_bytes()) == expected


def test_the_vectors_are_followed_through_a_redirect_and_counted(user):
    user.mirror.tamper = lambda request, _: (
        Reply(302, {"Location": f"{user.mirror.content_url}/raw"}) if request.at_hub else None
    )
    rows = b"word 0.1 0.2\n" * 65712
    user.mirror.files["raw"] = zip_of({"counter-fitted-vectors.txt": rows})
    assert "found 65712 rows, expected 65713" in user.fail("counterfitted")
    user.mirror.files["raw"] = zip_of({"counter-fitted-vectors.txt": rows + b"last 0 0"})
    user.download("counterfitted", HF_TOKEN="secret")
    vectors = user.data / "lexicon/counterfitted-vectors.txt.gz"
    assert gzip.decompress(vectors.read_bytes()) == rows + b"last 0 0"
    assert user.mirror.requests[0].file == VECTORS
    assert "secret" not in str(user.mirror.requests)


def serve_word_model(user, path, tensor="emb_layer.embedding.weight", **more):
    weights, top = io.BytesIO(), path.partition("/")[2]
    torch.save({tensor: torch.ones(3, 2)}, weights, _use_new_zipfile_serialization=False)
    members = {f"{top}/model.bin": weights.getvalue(), f"__MACOSX/{top}/._model.bin": b"fork"}
    members |= {f"{top}/{name}.json": content for name, content in more.items()}
    user.mirror.files[f"{TEXTATTACK}models_v2/classification/{path}"] = zip_of(members)
    user.mirror.files[f"{TEXTATTACK}word_embeddings/glove200"] = zip_of(
        {"glove200/glove.6B.200d.mat.npy": b"matrix", "glove200/glove.wordlist.npy": b"words"}
    )
    return weights.getvalue()


def test_each_word_model_becomes_a_folder_and_they_share_one_word_list(user):
    for name, path in WORD_MODELS.items():
        config = {"config": b'{"num_labels": 4}'} if "ag-news" in name else {}
        expected = {"pytorch_model.bin": serve_word_model(user, path, **config)}
        expected |= {"glove.wordlist.npy": b"words"} | {f"{k}.json": v for k, v in config.items()}
        folder = user.data / "textattack" / name
        assert user.download(name).stdout == f"{folder}\n"
        assert {file.name: file.read_bytes() for file in folder.iterdir()} == expected
    assert len(user.mirror.requests) == len(WORD_MODELS) + 1


def test_other_weights_are_not_taken_for_a_word_model(user):
    serve_word_model(user, "lstm/mr", tensor="classifier.weight")
    assert "no tensor emb_layer" in user.download("lstm-mr", status=1).stderr
    assert user.files() == {"data/lexicon/glove.wordlist.npy"}


# ---- Names and places ----


def test_every_name_is_listed_and_documented_and_every_data_set_is_known(sanitized, data, request):
    names = [line.split()[0] for line in sanitized.run("download", "--list").stdout.splitlines()]
    manual = (request.config.rootpath / "docs/downloads.md").read_text()
    assert [name for name in names if f"`{name}`" not in manual] == []
    sets = [path.parent for path in data.glob("*/train.*")]
    assert set(WORD_MODELS) | {path.name for path in sets} <= set(names)
    done = sanitized.run("download", *(path.name for path in sets), env={"BUCKLER_DATA": data})
    assert done.stdout.splitlines() == list(map(str, sets))


@pytest.mark.parametrize(
    ("caches", "expected"), [("{}/xdg", "xdg"), ("relative", ".cache"), ("", ".cache")]
)
def test_the_default_folder_is_in_the_users_cache(user, caches, expected):
    env = {"BUCKLER_DATA": "", "HOME": str(user.home), "XDG_CACHE_HOME": caches.format(user.home)}
    assert user.download("mr", **env).stdout == f"{user.home}/{expected}/buckler/data/mr\n"


def test_what_cannot_be_fetched_is_explained(user, sanitized):
    message = user.fail("unsw_nb15")
    assert "research.unsw.edu.au" in message and f"test.csv.gz in {user.data}/unsw_nb15" in message
    assert "--list" in user.fail("agnews", HF_HUB_OFFLINE="1")
    assert "aclImdb_v1.tar.gz: the server answers HTTP 404" in user.fail("imdb")
    assert "https://" in user.download("mr", status=2, BUCKLER_MIRROR="file:///tmp").stderr
    assert "forbids" in user.fail("mr", BUCKLER_MIRROR=os.environ["BUCKLER_MIRROR"])


# ---- Damage ----


def flipped(content, at):
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


DAMAGE = {
    "found 0 texts": lambda: b"<html>Log in to use this network</html>",
    "cannot be unpacked": lambda: b"",
    "cut short": lambda: tar_of(MR_MEMBERS)[:-4],
    "gzip stream is damaged": lambda: flipped(tar_of(MR_MEMBERS), -6),
    "CRC": lambda: flipped(zip_of(MR_MEMBERS, zipfile.ZIP_STORED), 1000),
    "found 1 texts": lambda: tar_of(MR_MEMBERS | {POSITIVE: b"fine\n"}),
    "more than the 5331 texts": lambda: tar_of(MR_MEMBERS | {POSITIVE: b"\n" * 1_000_000}),
    "not CP1252": lambda: tar_of(MR_MEMBERS | {POSITIVE: b"\x81"}),
    "limit of 10 MB": lambda: tar_of({"unwanted": bytes(11_000_000)} | MR_MEMBERS),
    "unpacks to more": lambda: tar_of(MR_MEMBERS) + gzip.compress(bytes(11_000_000)),
    "that this file may take": lambda: bytes(10_000_001),
}


@pytest.mark.parametrize("words", DAMAGE)
def test_a_bad_archive_leaves_nothing(user, words):
    user.mirror.files[MR] = DAMAGE[words]()
    assert words in user.fail("mr")
    assert user.files() == set()


def test_a_member_that_is_announced_as_too_large_is_not_read(user):
    member = tarfile.TarInfo(POSITIVE)
    member.size = 10**10
    user.mirror.files[MR] = gzip.compress(member.tobuf(tarfile.GNU_FORMAT) + bytes(512))
    assert "limit of 10 MB" in user.fail("mr")


def test_an_archive_does_not_choose_where_files_go(user):
    strays = {"../../../escaped": b"x", f"{user.home}/absolute": b"x", "staged": str(user.home)}
    strays |= {"staged/through-a-link": b"x", f"./{POSITIVE}": str(user.home / "secret")}
    user.mirror.files[MR] = tar_of(strays | MR_MEMBERS)
    user.download("mr")
    user.assert_has_only_mr()


def test_the_real_sum_of_ag_news_passes_and_a_killed_download_goes_on(user, data):
    test = gzip.decompress((data / "ag_news/test.csv.gz").read_bytes())
    user.mirror.files |= {AG_NEWS + "test.csv": test, AG_NEWS + "train.csv": test}
    user.kill_midway("ag_news", user.data / ".downloads/ag_news/test.csv", 1000)
    for _ in range(2):
        assert f"train.csv: what arrived does not have the hash {AG_TRAIN_MD5}" in user.fail(
            "ag_news"
        )
    assert user.ranges_asked() == [None, "bytes=1000-", None, f"bytes={len(test)}-", None]


# ---- Interruptions ----


def test_a_dropped_connection_is_resumed_even_by_a_server_that_starts_again(user):
    user.change_replies({"cut": 500}, {"cut": 500}, {"status": 200, "body": user.mirror.files[MR]})
    user.download("mr")
    assert user.ranges_asked() == [None, "bytes=500-", "bytes=1000-"]
    user.assert_has_only_mr()


def test_without_a_sum_a_killed_download_starts_again(user):
    user.kill_midway("mr", user.data / ".downloads/mr/rt-polaritydata.tar.gz", 1000)
    assert not (user.data / "mr").exists()
    user.download("mr")
    assert user.ranges_asked() == [None, None]
    user.assert_has_only_mr()


@pytest.mark.parametrize("while_converting", [False, True])
def test_a_full_disk_leaves_no_file(user, while_converting):
    packed = zip_of({"counter-fitted-vectors.txt": b"word 0.1 0.2\n" * 65713})
    user.mirror.files[VECTORS] = packed
    room = len(packed) if while_converting else 1000  # the gzipped file is the larger
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (room, room))
    with user.start("counterfitted", preexec_fn=limit) as process:
        message = process.stderr.read().decode()
    assert process.returncode == 1 and "File too large" in message
    assert ("staged" in message) == while_converting
    assert not (user.data / "lexicon").exists()
    user.download("counterfitted")
    assert user.files() == {"data/lexicon/counterfitted-vectors.txt.gz"}


def test_two_processes_fetch_once(user):
    release = threading.Event()
    user.mirror.tamper = lambda _, reply: release.wait(60) and reply
    with user.start("mr") as first, user.start("mr") as second:
        for process in first, second:
            assert b"downloading it" in process.stderr.readline()
        wait_until(lambda: user.mirror.requests)
        release.set()
        assert (first.wait(), second.wait()) == (0, 0)
    assert len(user.mirror.requests) == 1
    user.assert_has_only_mr()


def test_a_file_that_is_there_is_kept(user):
    (user.data / "mr").mkdir(parents=True)
    (user.data / "mr/train.csv.gz").write_bytes(b"mine")
    user.download("mr")
    assert (user.data / "mr/train.csv.gz").read_bytes() == b"mine"
    assert len(rows_of(user.data / "mr/test.csv.gz")) == 1066
