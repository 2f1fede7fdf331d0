"""Print a script that completes commands, options, tools, inputs and task ids.

bash:  eval "$(tercet completion bash)"    in ~/.bashrc
zsh:   eval "$(tercet completion zsh)"     in ~/.zshrc, after compinit
fish:  tercet completion fish | source     in ~/.config/fish/config.fish
"""

import argparse
import re
from contextlib import suppress

# Each passes the words so far as --word, and falls back on file names.
SCRIPTS = {
    "bash": """
_tercet() {
  local words
  read -ra words <<< "${COMP_LINE:0:COMP_POINT}."
  words[${#words[@]}-1]=${words[${#words[@]}-1]%.}
  COMPREPLY=($(tercet completion "${words[@]/#/--word=}" bash 2>/dev/null))
  [[ ${COMPREPLY[0]} != *= ]] || compopt -o nospace 2>/dev/null
  return 0
}
complete -o default -F _tercet tercet""",
    "zsh": """
_tercet() {
  local -a typed=("${(@)words[1,CURRENT]}") found
  found=($(tercet completion "${(@)typed/#/--word=}" zsh 2>/dev/null))
  if (( $#found )); then compadd -- ${found:#*=}; compadd -S '' -- ${(M)found:#*=}; else compset -P '*='; _files; fi
}
compdef _tercet tercet""",
    "fish": """
function __tercet
  set -l current (commandline -ct)
  tercet completion --word=(commandline -opc) --word="$current" fish 2>/dev/null
end
complete -c tercet -a '(__tercet)'""",
}
_PLAIN = re.compile(r"[\w.:=@-]+")  # a name from a server must not become a shell's syntax


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=SCRIPTS, help="your shell")
    parser.add_argument("--word", action="append", help=argparse.SUPPRESS)


def run(args: argparse.Namespace) -> int:
    if not args.word:
        print(SCRIPTS[args.shell].strip())
        return 0
    from tercet.errors import TercetError
    from tercet_app.commands.candidates import candidates

    *before, current = args.word[1:] or [""]
    with suppress(TercetError, TimeoutError):
        for word in candidates(args.project, before, current):
            if word.startswith(current) and _PLAIN.fullmatch(word):
                # bash replaces only what follows the last = or :
                print(word[len(re.sub(r"[^=:]*$", "", current)) :] if args.shell == "bash" else word)
    return 0
