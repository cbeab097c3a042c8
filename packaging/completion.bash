# shellcheck shell=bash
# Bash completion for aes_cluster. The commands, options and choices come from its --help and COMMAND --help-all.

_aes_cluster() {
  local program=${1/#\~/$HOME} word=$2 previous=$3 commands command='' typed value
  commands=$("$program" --help 2>/dev/null | sed -n '/^Commands:$/,/^$/s/^  \([a-z-]\+\).*/\1/p')
  for typed in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    if [[ -z $command && $'\n'$commands$'\n' == *$'\n'"$typed"$'\n'* ]]; then command=$typed; fi
  done
  # Bash makes three words of --name=value.
  [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}

  # Lines of "--name VALUE", with no value for a switch.
  local options words
  options=$("$program" "${command:-encrypt}" --help-all 2>/dev/null | sed -n 's/^  \(-., \)\?\(--[^ ]* \?[^ ]*\).*/\2/p')
  [[ $previous == -[io] ]] && compopt -o default 2>/dev/null && return
  value=$(awk -v name="$previous" '$1 == name { print $2 }' <<<"$options")
  case $value in
    PATH | FILE) compopt -o default 2>/dev/null && return ;;
    *'|'*) words=${value//|/ } ;;
    '')
      [[ -n $command && $word != -* ]] && compopt -o default 2>/dev/null && return
      words="--help --help-all $(cut -d ' ' -f 1 <<<"$options")" && [[ -z $command ]] && words+=" --version $commands"
      ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "${words:-}" -- "$word")
}

complete -F _aes_cluster aes_cluster
