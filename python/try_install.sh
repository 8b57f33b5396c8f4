#!/usr/bin/env bash
# python/try_install.sh WHEEL|git+URL
# Installs it into a new virtual environment outside the checkout. There it guards two sentences
# with the default models, from Python and with the command, and compares the verdicts.
set -euo pipefail

package=$1
[[ -f $package ]] && package=$(realpath "$package")
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
cd "$folder"
unset PYTHONPATH LD_LIBRARY_PATH

python3 -m venv venv
venv/bin/pip install --quiet --no-cache-dir --disable-pip-version-check "$package"

texts=("A warm and clever film with a brilliant cast." "A wram and clveer film with a brillaint cast.")
venv/bin/buckler detect --json "${texts[@]}" >verdicts.jsonl
venv/bin/python - "${texts[@]}" <<'PYTHON'
import json, sys
import buckler

verdicts = buckler.Detector().detect(sys.argv[1:])
assert [v.adversarial for v in verdicts] == [False, True], verdicts
assert [v.score for v in verdicts] == [json.loads(row)["score"] for row in open("verdicts.jsonl")]
PYTHON

if [[ $package == *.whl ]]; then
    # Of the system's libraries, it may use only those that every manylinux system has.
    everywhere='lib(c|m|mvec|dl|rt|pthread|resolv|z|gcc_s|stdc\+\+)\.so|ld-linux'
    ldd venv/lib/*/site-packages/buckler/{buckler,*.so.*} | grep '=>' >needed
    if grep -vE "=> $folder/|^\s*($everywhere)" needed; then
        echo "The wheel lacks these." >&2
        exit 1
    fi
fi
echo "It works from $1."
