# Functions for the bash in a scenario. `exits` saves a command's output, and `shows` and `hides` search it.

fail() {
  printf '%s\n' "$*" >&2
  exit 1
}

# exits STATUS COMMAND...: STATUS may be a pattern, such as [01].
exits() {
  local wanted=$1 found=0
  shift
  "$@" >out 2>&1 </dev/null || found=$?
  case $found in $wanted) ;; *) fail "$* exited with $found, not $wanted: $(cat out)" ;; esac
}

shows() { grep -qiE -e "$1" out || fail "no '$1' in: $(cat out)"; }

hides() { if grep -qiE -e "$1" out; then fail "'$1' in: $(cat out)"; fi; }

# is KIND/NAME JSONPATH VALUE
is() {
  local found
  found=$(kubectl get "$1" --output="jsonpath=$2")
  [ "$found" = "$3" ] || fail "$2 of $1 is '$found', not '$3'"
}
