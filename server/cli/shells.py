"""The shells' side of completion.

click finds the candidates, but its own scripts split words at spaces and commas and insert them
unquoted, so a file named `$(x)` would become a command. These pass the words as arguments, read
one `KIND<tab>WORD<tab>HELP` line for each candidate, and have the shell quote it.
"""

import os

import click

from agent_time_machine.server.cli.invocation import Invocation

COMPLETION_VARIABLE = "_TM_COMPLETE"

# macOS has bash 3.2, which lacks `compopt`. There the script lists files and adds spaces itself.
_BASH = r"""_tm_offer() {
    local word=$1 quote="'\\''" space=$_tm_space
    [[ $word == */ ]] && { compopt -o nospace 2>/dev/null; space=; }
    # Inside a quote that is still open, only that quote's own rules apply.
    case ${COMP_WORDS[COMP_CWORD]} in
        \'*) word=${word//\'/$quote}
            [[ $word == *\' ]] && word+=\' ;; # Or readline would take it for the closing one.
        \"*) [[ $word == *[\"\$\`\\!]* ]] && return ;;
        *) printf -v word %q%s "$word" "$space"
            [[ $word == '\~/'* && ${COMP_WORDS[COMP_CWORD]} == '~/'* ]] && word=${word:1} ;;
    esac
    COMPREPLY+=("$word")
}
_tm_offer_files() {
    local word typed=${COMP_WORDS[COMP_CWORD]#[\'\"]}
    while IFS= read -r word; do
        [[ -d ${word/#\~/$HOME} ]] && word+=/
        _tm_offer "$word"
    done < <(compgen "$1" -- "${typed//\\/}")
}
_tm() {
    local kind word rest
    COMPREPLY=()
    while IFS=$'\t' read -r kind word rest; do
        case $kind in
            file) compopt -o default 2>/dev/null || _tm_offer_files -f ;;
            dir) compopt -o dirnames 2>/dev/null || _tm_offer_files -d ;;
            plain) _tm_offer "$word" ;;
        esac
    done < <(_TM_COMPLETE=1 command tm "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
if type compopt &>/dev/null; then
    _tm_space=; complete -F _tm tm
else
    _tm_space=' '; complete -o nospace -F _tm tm
fi
"""

_ZSH = r"""#compdef tm
_tm() {
    local kind word help
    local -a described folders
    _TM_COMPLETE=1 command tm "${(@)words[2,CURRENT]}" 2>/dev/null |
    while IFS=$'\t' read -r kind word help; do
        case $kind:$word in
            file:*) _files ;;
            dir:*) _files -/ ;;
            plain:*/) folders+=("$word") ;;
            plain:*) described+=("${${word//\\/\\\\}//:/\\:}${help:+:$help}") ;;
        esac
    done
    (( $#folders )) && compadd -S '' -a folders
    (( $#described )) && _describe -V tm described
    return 0
}
if [[ $zsh_eval_context[-1] == loadautofunc ]]; then _tm "$@"; else compdef _tm tm; fi
"""

_FISH = r"""function __tm_complete
    set -l typed (commandline -ct)
    set -l words (commandline -opc | string escape)
    for line in (_TM_COMPLETE=1 command tm $words[2..] "$typed" 2>/dev/null)
        set -l parts (string split \t -- $line)
        switch $parts[1]
            case file
                __fish_complete_path "$typed"
            case dir
                __fish_complete_directories "$typed"
            case plain
                printf '%s\t%s\n' $parts[2] $parts[3]
        end
    end
end
complete --command tm --no-files --keep-order --arguments '(__tm_complete)'
"""

SHELLS = {"bash": _BASH, "zsh": _ZSH, "fish": _FISH}


def candidates(root: click.Command, tm: Invocation, words: list[str]) -> list[str]:
    """`words` are as typed, with their quotes. The last is the one to complete."""
    from click.shell_completion import ShellComplete, split_arg_string

    *before, typed = ["".join(split_arg_string(word)[:1]) for word in words or [""]]
    completer = ShellComplete(root, {"obj": tm}, "tm", COMPLETION_VARIABLE)
    found = completer.get_completions([*map(os.path.expanduser, before)], typed)
    return [f"{item.type}\t{item.value}\t{item.help or ''}" for item in found]
