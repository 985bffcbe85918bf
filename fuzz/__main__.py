"""Runs atheris on each target in turn: `python -m fuzz [SECONDS_EACH [TARGET...]]`.

An input that breaks a target is saved in build/fuzz/, and the next run tries it first.
"""

import multiprocessing
import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["kubedrift"]):
    from fuzz.targets import TARGETS


def fuzz(name, seconds):
    check, samples, words = TARGETS[name]
    corpus = Path("build", "fuzz", name)
    corpus.mkdir(parents=True, exist_ok=True)
    for index, sample in enumerate(samples):
        (corpus / f"sample-{index}").write_bytes(sample.encode())
    dictionary = corpus.with_suffix(".dict")
    dictionary.write_text("".join('"\\x' + word.encode().hex(" ").replace(" ", "\\x") + '"\n' for word in words))
    flags = [f"-max_total_time={seconds}", "-timeout=10", "-max_len=1024", "-verbosity=0", "-print_final_stats=1"]
    atheris.Setup(["fuzz", str(corpus), f"-dict={dictionary}", f"-artifact_prefix={corpus}/", *flags], check)
    atheris.Fuzz()


def main(seconds="36", *names):
    broken = []
    for name in names or TARGETS:
        print(f"== {name}", flush=True)
        process = multiprocessing.get_context("fork").Process(target=fuzz, args=(name, int(seconds)))
        process.start()  # atheris ends the process that it runs in.
        process.join()
        broken += [name] if process.exitcode else []
    return f"broken: {', '.join(broken)}" if broken else 0


sys.exit(main(*sys.argv[1:]))
