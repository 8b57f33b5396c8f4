"""What `make install` leaves, used from outside the checkout."""

import os
import pty
import re
import select
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TEXTS = ["A warm and clever film with a brilliant cast.", "A wram and clveer film."]
STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]


def output(*command, cwd=None, **variables):
    env = {**os.environ, "MAKEFLAGS": "", **{k: str(v) for k, v in variables.items()}}
    done = subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=env, check=False)
    assert done.returncode == 0 and done.stderr == "", done.stderr
    return done.stdout


def files_in(folder):
    return {path for path in folder.rglob("*") if not path.is_dir()}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """Staged, and then moved to its place, as a package is."""
    folder, stage = tmp_path_factory.mktemp("installed") / "a prefix", tmp_path_factory.mktemp("to")
    output("make", "install", f"PREFIX={folder}", f"DESTDIR={stage}", cwd=ROOT)
    assert not folder.exists()
    (stage / folder.relative_to("/")).rename(folder)
    assert files_in(stage) == set()
    return folder


def test_uninstall_removes_what_install_left_and_nothing_else(prefix, tmp_path):
    copy = shutil.copytree(prefix, tmp_path / "usr", symlinks=True)
    assert all(path.resolve(strict=True).is_relative_to(copy) for path in files_in(copy))
    (copy / "lib/libother.a").touch()
    output("make", "uninstall", "PREFIX=/usr", f"DESTDIR={tmp_path}", cwd=ROOT)
    assert files_in(copy) == {copy / "lib/libother.a"}


# ---- The libraries ----


def symbols(*arguments):
    return set(re.findall(r"^([^\s@]+)\S* \w\b", output("nm", "-P", *arguments), re.MULTILINE))


@pytest.mark.parametrize(("suffix", "table"), [("so", "-D"), ("a", "-g")])
def test_they_export_the_headers_functions_alone(prefix, suffix, table):
    header = output("cc", "-E", prefix / "include/buckler.h")
    core, net = (
        symbols(table, "--defined-only", prefix / f"lib/lib{name}.{suffix}")
        for name in ("buckler", "buckler-net")
    )
    assert core ^ net == core | net == set(re.findall(r"\b(buckler_\w+)\(", header))


def test_the_core_has_a_soname_and_needs_no_http_xgboost_or_mpi(prefix):
    assert "soname: [libbuckler.so.0]" in output("readelf", "-d", prefix / "lib/libbuckler.so")
    loaded = re.findall(r"(\S+) =>", output("ldd", prefix / "lib/libbuckler.so"))
    assert loaded and not re.search("curl|ssl|crypto|httpd|xgboost|mpi", " ".join(loaded))


@pytest.mark.parametrize("name", ["buckler", "buckler-net"])
def test_they_call_nothing_that_prints_exits_or_changes_the_process(prefix, name):
    banned = (
        "std(out|err)|v?d?printf(_chk)?|puts|putchar|perror|v?(err|warn)x?|error|v?syslog|"
        "(quick_)?[eE]xit|abort|assert_fail|raise|signal|sigaction|"
        "setlocale|setenv|chdir|umask|s?rand"
    )
    called = symbols("-Du", prefix / f"lib/lib{name}.so")
    assert "free" in called and [s for s in called if re.fullmatch(f"_*({banned})", s)] == []


def build_and_run(prefix, source, package, linking, compiler, *arguments):
    def pkg_config(*flags):
        found = output("pkg-config", *flags, package, PKG_CONFIG_PATH=prefix / "lib/pkgconfig")
        return shlex.split(found)

    libraries, environment = pkg_config("--libs"), {"LD_LIBRARY_PATH": prefix / "lib"}
    if linking == "static":
        archives = [
            re.sub("-l(buckler.*)", r"-l:lib\1.a", f) for f in pkg_config("--static", "--libs")
        ]
        libraries, environment = archives, {}
    flags = [*STRICT, source, *pkg_config("--cflags"), *libraries]
    output(*compiler.split(), *flags, cwd=source.parent)
    return output("./a.out", *arguments, cwd=source.parent, **environment)


@pytest.fixture(scope="module")
def verdicts(prefix, buckler):
    installed = type(buckler)(prefix / "bin/buckler")
    return installed.json("detect", *TEXTS)


@pytest.mark.parametrize(
    ("linking", "compiler"),
    [("shared", "cc -std=c99"), ("static", "cc"), ("shared", "c++ -std=c++11 -x c++")],
)
def test_the_example_agrees_with_the_command(prefix, verdicts, tmp_path, linking, compiler):
    source = Path(shutil.copy(ROOT / "examples/guard.c", tmp_path))
    assert [verdict["adversarial"] for verdict in verdicts] == [False, True]
    clean = build_and_run(prefix, source, "buckler", linking, compiler, TEXTS[0])
    assert clean == f"{verdicts[0]['score']:.6f} clean\n"
    suspect = output("./a.out", cwd=tmp_path, LD_LIBRARY_PATH=prefix / "lib")
    assert suspect == f"{verdicts[1]['score']:.6f} suspect\n"


@pytest.mark.parametrize("linking", ["shared", "static"])
def test_the_network_layer_links_beside_the_core(prefix, buckler, tmp_path, linking):
    source = tmp_path / "both.c"
    source.write_text("""#include <buckler.h>
        #include <stdio.h>
        int main(void) { printf("%s %s", buckler_version(), buckler_resource_at(0)->name); }""")
    assert build_and_run(prefix, source, "buckler-net", linking, "cc").split() == [
        buckler.run("--version").stdout.split()[1],
        buckler.run("download", "--list").stdout.split()[0],
    ]


# ---- The man page, and completion ----


def test_the_man_page_says_what_help_says(prefix):
    source = prefix / "share/man/man1/buckler.1"
    page = " ".join(
        output("groff", "-man", "-ww", "-Tutf8", "-P-cbou", "-rLL=999n", source).split()
    )
    program = prefix / "bin/buckler"
    commands = re.findall(r"^  (\w+)  ", output(program, "--help"), re.MULTILINE)
    assert "detect" in commands
    for command in commands:
        text = re.sub(
            r"^Usage: |^([A-Z][\w -]+):$", r"\1", output(program, command, "--help"), flags=re.M
        )
        for paragraph in text.split("\n\n"):
            assert " ".join(paragraph.split()) in page


COMPLETIONS = {
    "buckler det": "detect",
    "buckler detect --thres": "--threshold",
    "buckler detect text --precision i": "int8",
    "buckler detect --precision=i": "--precision=int8",
    "buckler detect --input rev": "reviews.csv",
    "buckler detect --limit rev": "rev",
    "buckler attack --recipe textf": "textfooler",
    "buckler detect --epoc": "--epoc",
    "buckler reproduce mar": "marginal-contrastive",
    "train_charcnn --epoc": "--epochs",
}


def type_into(shell, lines, folder):
    """The last words that the programs get, once each line has been completed by a Tab."""
    ours, theirs = pty.openpty()
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "TERM": "dumb"}
    ends = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen(shell, cwd=folder, env=env, start_new_session=True, **ends) as running:
        try:
            os.write(ours, "".join(line + "\n" for line in lines).encode())
            while running.poll() is None:
                if select.select([ours], [], [], 0.05)[0]:
                    os.read(ours, 1 << 16)
        finally:
            running.kill()
            os.close(ours)
            os.close(theirs)
    return (folder / "words").read_text().split()


@pytest.mark.parametrize("shell", ["bash --norc -i", "zsh -fi"])
def test_bash_and_zsh_complete(prefix, tmp_path, shell):
    (tmp_path / "reviews.csv").touch()
    load = f"source '{prefix}/share/bash-completion/completions/buckler'"
    if "zsh" in shell:
        load = f"fpath+=('{prefix}/share/zsh/site-functions'); autoload compinit; compinit -uD"
    record = 'buckler() { echo "${@: -1}" >>words; }; train_charcnn() { buckler "$@"; }'
    lines = ["TMOUT=60", load, record, *(line + "\t" for line in COMPLETIONS), "exit"]
    words = type_into(shell.split(), lines, tmp_path)
    assert [word.rstrip("=") for word in words] == list(COMPLETIONS.values())


def test_fish_completes(prefix, tmp_path):
    (tmp_path / "reviews.csv").touch()
    script = (
        "set fish_complete_path $argv[1]; for line in $argv[2..]; echo (complete -C $line); end"
    )
    folder, path = prefix / "share/fish/vendor_completions.d", f"{prefix}/bin:{os.environ['PATH']}"
    offers = output(
        "fish", "-Nc", script, folder, *COMPLETIONS, cwd=tmp_path, PATH=path, HOME=tmp_path
    )
    for (line, expected), offer in zip(COMPLETIONS.items(), offers.splitlines(), strict=True):
        assert (offer.split("\t")[0] or line.split()[-1]) == expected
