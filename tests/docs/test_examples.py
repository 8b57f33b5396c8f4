"""Runs every example of the README and the manual, page by page.

Each shell example has a folder of its own, which looks like a built checkout and holds stand-ins
for the files that it names. A page's examples share a home folder, and its Python ones a process.
"""

import contextlib
import importlib.util
import os
import re
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import transformers
from doc_examples import Example, find_examples
from example_world import World
from mock_classifiers import MockClassifier, toolkit
from mock_hub import write_certificate
from ranks import MPIRUN
from served import served

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build/release"
PROGRAMS = ["buckler", "mlmd_eval", "train_charcnn"]
PAGES = [path.relative_to(ROOT) for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]]

# Their Python examples need real models, and have a test of their own.
PYTHON_ELSEWHERE = {"docs/python.md": "tests/python/test_manual.py"}

# ---- What cannot run here ----


def check_make(words):
    """`make -n` would still run the lines that call make, so this reads its rules instead."""
    rules = subprocess.run(["make", "-pq", "Makefile"], cwd=ROOT, capture_output=True, text=True)
    own_commands = []
    for word in words[1:]:
        variable, is_variable, _ = word.partition("=")
        rule = re.search(rf"^{re.escape(word)}:.*\n((?:.+\n)*)", rules.stdout, re.MULTILINE)
        assert f"$({variable})" in rules.stdout if is_variable else rule, f"make knows no {word}"
        own_commands += re.findall(r"^\t(\./buckler (?:.*\\\n)*.*)", rule[1], re.M) if rule else []
    return "\n".join(own_commands)


def check_textattack(words):
    [package] = importlib.util.find_spec("textattack").submodule_search_locations
    source = "".join(path.read_text() for path in Path(package).glob("*_args.py"))
    assert all(f'"{word}"' in source for word in words if word.startswith("--"))
    return ""


# A command, why it is not run, and what checks it. That gives the part of it that can run.
NOT_RUN = [
    (r"make test", "it would run this test again", check_make),
    (r"make demo", "it installs packages; the commands after that do run", check_make),
    (r"make bench", "benchmarks need an idle machine, for minutes or hours", check_make),
    (r"textattack ", "another project's command, shown for comparison", check_textattack),
]


def without_what_cannot_run(script):
    for command, _, check in NOT_RUN:
        for line in re.findall(rf"^{command}.*", script, re.MULTILINE):
            script = script.replace(line, check(shlex.split(line, comments=True)), 1)
    return script


# ---- Keeping examples to the test's own folders and servers ----

LOCAL_SERVER = re.compile(r"http://(?:127\.0\.0\.1|localhost):\d+")
OTHER_SERVER = re.compile(r"https://[\w.-]*example\.(?:com|org)")
OWN_SERVER = re.compile(r"buckler serve\b")
IN_FOREGROUND = re.compile(r"(buckler serve (?:\\\n|[^&#\n])*)(?:#.*)?$", re.MULTILINE)
MPI_LAUNCHER = re.compile(r"\bmpirun( --bind-to none)?")
SLURM_LAUNCHER = re.compile(r"\bsrun( --\S+)*")  # it needs a cluster, so its flags go unchecked


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def confined(code, buckler_url, hugging_face_url):
    """Points its addresses at the test's servers, or at its own, and its ranks at this machine."""
    assert not re.search(r"\b(sudo|apt-get|pip|ssh|sbatch|mpiexec)\b", code), (
        "it reaches outside: see NOT_RUN"
    )
    strangers = re.findall(
        r"\b(?!file:)\w+://\S+", OTHER_SERVER.sub("", LOCAL_SERVER.sub("", code))
    )
    assert not strangers, "expected 127.0.0.1 with a port, or https at example.com"
    code = MPI_LAUNCHER.sub(shlex.join(MPIRUN), code)
    code = SLURM_LAUNCHER.sub(shlex.join([*MPIRUN, "-np", "2"]), code)
    if OWN_SERVER.search(code):
        port = free_port()
        buckler_url = f"http://127.0.0.1:{port}"
        code = OWN_SERVER.sub(rf"\g<0> --port {port}", re.sub(r" --port \d+", "", code))
        code = re.sub(r"--host \S+", "--host 127.0.0.1", code)
        wait = f"curl --retry 60 --retry-delay 1 --retry-connrefused {buckler_url}/healthz"
        code = IN_FOREGROUND.sub(rf"\1 & {wait}", code)
    return OTHER_SERVER.sub(hugging_face_url, LOCAL_SERVER.sub(buckler_url, code))


def link_checkout(place):
    """Without the folders that examples write in."""
    (place / "build/release").mkdir(parents=True)
    sources = [path.parent.relative_to(ROOT).parts[0] for path in ROOT.glob("*/*.*")]
    for name in {"Makefile", *sources} - {"build", "docs", "runs", "data"}:
        if not name.startswith("."):
            (place / name).symlink_to(ROOT / name)
    for built in BUILD.iterdir():
        if built.name != "share":
            (place / "build/release" / built.name).symlink_to(built)
    for name in PROGRAMS:
        (place / name).symlink_to(BUILD / "buckler")


# ---- Running ----

FLAGS_OF_C = f"-Wall -Wextra -Werror -I{ROOT}/include -L{BUILD}/lib -Wl,-rpath,{BUILD}/lib"
RUNNERS = {
    "sh": ". ./example.sh",
    "c": f"cc example.c {FLAGS_OF_C} -lbuckler-net -lbuckler -o example; ./example",
    "python": "python example.python",
}


def run_script(script, place, env):
    """Its status and output. Whatever it leaves running is ended."""
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        shell = subprocess.Popen(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=place,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            status = shell.wait(600)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
        output.seek(0)
        return status, output.read()


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    return World(tmp_path_factory.mktemp("world"), BUILD / "buckler")


@pytest.fixture(scope="module")
def servers(world):
    pem = write_certificate(world.root / "server.pem")
    pipeline = transformers.pipeline("text-classification", str(world.victim), device="cpu")
    flags = ["--victim", world.victim, "--detector", "none", "--recipes", "none"]
    with (
        served(world.program, *flags, env=world.env) as url,
        MockClassifier(toolkit(pipeline), pem) as mock,
    ):
        yield url, mock.url, pem


@pytest.fixture
def run(world, servers):
    *urls, pem = servers
    with tempfile.TemporaryDirectory() as home:  # trained models add up to hundreds of megabytes
        Path(home, ".curlrc").write_text("fail\n")  # or curl would take a 404 for a success

        def run_example(example):
            code = confined(without_what_cannot_run(example.code), *urls)
            place = Path(tempfile.mkdtemp(dir=home))
            link_checkout(place)
            (place / f"example.{example.language}").write_text(code)
            env = world.furnish(place, code) | {
                "HOME": home,
                "PREFIX": f"{home}/usr",
                "PATH": f"{place}:{Path(sys.executable).parent}:{os.environ['PATH']}",
                "PYTHONPATH": str(BUILD / "python"),
                "SSL_CERT_FILE": str(pem),
                "SLURM_ARRAY_TASK_ID": "1",
            }
            status, output = run_script(RUNNERS[example.language], place, env)
            # A reproduction goes on after a failed step, and a script after a background job.
            assert status == 0 and "buckler: error" not in output, f"{example}\n{code}\n{output}"

        yield run_example


def examples_of(page):
    examples = find_examples(str(page), (ROOT / page).read_text())
    python = [example for example in examples if example.language == "python"]
    others = [example for example in examples if example not in python]
    if not python or str(page) in PYTHON_ELSEWHERE:
        return others
    return [*others, Example(str(page), python[0].line, "python", "".join(e.code for e in python))]


@pytest.mark.parametrize("page", list(filter(examples_of, PAGES)), ids=str)
def test_the_examples_of(page, run):
    for example in examples_of(page):
        run(example)


def test_the_other_examples_have_their_test():
    for page, test in PYTHON_ELSEWHERE.items():
        assert page in (ROOT / test).read_text()


@pytest.mark.parametrize(
    ("markdown", "words"),
    [
        ("    buckler predict --modle ./my-model a\n    true", "not an option"),
        ("    buckler predict --input absent.csv | cat", "absent.csv"),
        ("```\nbuckler predcit a\n```", "not a command"),
        ("```c\n#include <buckler.h>\nint main(void) { return buckler_nope(); }\n```", "implicit"),
        ("```python\nimport buckler\nbuckler.nope\n```", "AttributeError"),
        ("    buckler serve\n    curl http://127.0.0.1:8080/v2/model", "error: 404"),
        ("    make bench-nothing", "make knows no"),
        ("    make bench NOTHING=1", "make knows no"),
        ("    echo https://elsewhere.invalid", "expected 127.0.0.1"),
    ],
    ids=lambda value: "" if "\n" in value or value[0] == " " else value,
)
def test_a_wrong_example_fails(run, markdown, words):
    [example] = find_examples("page.md", f"# A page\n\n{markdown}\n\nThe end.\n")
    with pytest.raises(AssertionError, match=words):
        run(example)
