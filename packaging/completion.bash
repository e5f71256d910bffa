# Completes the commands and options of sfmap, sftest, sfstat and sfinfo from their own --help.

_sfkit() {
    local tool=${COMP_WORDS[0]} word=${COMP_WORDS[COMP_CWORD]} command=() choices=
    if [[ $COMP_CWORD -gt 1 && ${COMP_WORDS[1]} =~ ^[a-z]+$ ]]; then
        command=("${COMP_WORDS[1]}")
    fi

    if [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]]; then
        return # what follows belongs to another program
    elif [[ $word == -* ]]; then
        choices=$("$tool" "${command[@]}" --help 2>/dev/null |
            sed -nE 's/^ +(-., )?(--[a-z][a-z-]*).*/\2/p')
    elif [[ $COMP_CWORD -eq 1 ]]; then
        choices=$("$tool" --help 2>/dev/null |
            sed -nE "s/^(  | +${tool##*/} )([a-z]+) .*/\2/p")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word" | sort -u)
}

complete -o default -F _sfkit sfmap sftest sfstat sfinfo
