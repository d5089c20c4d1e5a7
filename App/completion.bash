# shellcheck shell=bash
# Bash completion for penstock. It asks the program, so it knows the commands and types of every plugin.

_penstock() {
  local program=${1/#\~/$HOME} current=$2 words='' first_word='s/^  \([[:alnum:]][^ ]*\) .*/\1/p'
  if ((COMP_CWORD == 1)); then
    words="--help --version $("$program" --help 2>/dev/null | sed -n "$first_word")"
  elif [[ $current == -* ]]; then
    words=$("$program" "${COMP_WORDS[1]}" --help 2>/dev/null | sed -n 's/^  \(-., \)\?\(--[^ ]*\).*/\2/p')
  elif [[ $3 == --backend ]]; then
    words="auto cpu cuda"
  elif [[ ${COMP_WORDS[1]} == describe ]]; then
    words="process tolerances $("$program" describe 2>/dev/null | sed -n "$first_word")"
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}
complete -o default -F _penstock penstock
