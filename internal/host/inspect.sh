# Reads NUL-ended questions, each a letter and its subject, and answers in
# NUL-ended triples: tag, subject, value. It writes nothing to the node.
answer() { printf '%s\0%s\0%s\0' "$@"; }
paths=() regular=()
while IFS= read -r -d '' question; do
  subject=${question:1}
  case $question in
  p*)
    paths+=("$subject")
    if [ -L "$subject" ]; then
      answer link "$subject" "$(readlink -f -- "$subject")"
    elif [ -f "$subject" ]; then
      regular+=("$subject")
    fi ;;
  u*) answer unit "$subject" "$(systemctl is-enabled -- "$subject" 2>/dev/null </dev/null)" ;;
  c*) [ ! -f "$subject" ] || answer contents "$subject" "$(head -c 67108865 -- "$subject" | base64 -w0)" ;;
  n*) [ ! -f "$subject" ] || answer name "$subject" "$(grep -aoE 'rendered-[a-z0-9.-]+-[0-9a-f]{32}' -- "$subject" | head -n1)" ;;
  e*) complete=yes ;;
  esac
done
[ -n "$complete" ] || exit 1
stat --printf 'mode\0%n\0%f\0' -- / "${paths[@]}" 2>/dev/null
sha256sum -z -- /dev/null "${regular[@]}" 2>/dev/null | while IFS= read -r -d '' line; do
  answer sum "${line:66}" "${line:0:64}"
done
answer end '' ''
