# shellcheck shell=bash
# Completes taprig's commands and options by reading its help, so it is never out of date.
_taprig() {
    local current=${COMP_WORDS[COMP_CWORD]} path=() word choices
    _taprig_listed() { taprig "${path[@]}" --help 2>/dev/null | sed -n "/^$1:/,/^\$/s/^  \([^ ]*\).*/\1/p"; }
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        _taprig_listed Commands | grep -qxF -- "$word" || break
        path+=("$word")
    done
    choices=$(_taprig_listed Commands)
    [[ $current != -* ]] || choices=$(_taprig_listed Options)
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
}
complete -o default -F _taprig taprig
