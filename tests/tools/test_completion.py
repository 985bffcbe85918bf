"""The completion scripts, in the real shells."""

import pytest

from tests.support.command import run
from tests.support.programs import install

# zsh completes only in its line editor, which needs a terminal.
ZSH = r"""
zmodload zsh/zpty
zpty shell "$1" -f -i
zpty -w shell 'autoload -U compinit; compinit -u -D; eval "$(kubedrift completion zsh)"; bindkey -e; echo RE""ADY'
zpty -r -m shell out '*READY*'
zpty -w -n shell "$2"$'\t\C-aecho GO""T \C-e E""ND\n'
zpty -r -m shell out '*GOT*END*'
zpty -d shell
print -r -- "${out##*GOT}"
"""
BASH = r"""
source <(kubedrift completion bash)
read -ra COMP_WORDS <<< "$2"
COMP_CWORD=$((${#COMP_WORDS[@]} - 1)) COMP_LINE=$2 COMP_POINT=${#2}
[[ $(complete -p kubedrift) =~ -F\ ([^ ]+) ]] && "${BASH_REMATCH[1]}"
echo "${COMPREPLY[@]}"
"""
FISH = "kubedrift completion fish | source; complete -C $argv[3]"


@pytest.mark.parametrize(
    ("shell", "script"), [("bash", BASH), ("zsh", ZSH), ("fish", FISH)], ids=["bash", "zsh", "fish"]
)
@pytest.mark.parametrize(
    ("typed", "completed"),
    [("snaps", "snapshot"), ("diff --fail", "--fail-on"), ("diff -o mark", "markdown"), ("diff -f sho", "shop.yaml")],
)
def test_completes(shell, script, typed, completed, write, tmp_path):
    write("shop.yaml", "")
    program = install("shells", ["bash", "zsh", "fish"]) / shell
    done = run(program, "-c", script, shell, program, f"kubedrift {typed}", cwd=tmp_path, env={"TERM": "xterm"})
    assert completed in done.stdout.split(), done.output
