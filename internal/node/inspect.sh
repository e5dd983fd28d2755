# Reads NUL-ended questions, each a letter and its subject, and answers in
# NUL-ended triples: tag, subject, value. It writes nothing to the node.
answer() { printf '%s\0%s\0%s\0' "$@"; }
ask() { timeout 30 "$@" 2>/dev/null </dev/null; }
send() { answer contents "$1" "$(head -c "$2" -- "$1" | base64 -w0)"; }
daemons() { ask pgrep -af '^([^ ]*/)?machine-config-daemon( |$)'; }
look() {
  [ -n "$log_pattern" ] || return
  answer daemons '' "$(daemons)"
  for file in $log_glob; do
    [[ ! -f $file || $file == *.gz ]] || answer log "$file" "$(grep -aoE -- "$log_pattern" "$file" | tail -n 50)"
  done
}
examine() {
  paths+=("$1")
  if [ -L "$1" ]; then
    answer link "$1" "$(readlink -f -- "$1")"
  elif [ -f "$1" ]; then
    regular+=("$1")
  fi
}
paths=() regular=() matches=()
declare -A expected
while IFS= read -r -d '' question; do
  subject=${question:1}
  case $question in
  p*) examine "$subject" ;;
  # The subjects of these three are globs.
  g*) for file in $subject; do [ -d "$file" ] || examine "$file"; done ;;
  w*) for file in $subject; do [ -L "$file" ] || examine "$file"; done ;;
  t*) for file in $subject; do [ ! -e "$file" ] || answer preset "$file" "$(head -c 1048576 -- "$file" 2>/dev/null)"; done ;;
  d*) expected[${subject:64}]=${subject:0:64} ;;
  u*) answer unit "$subject" "$(systemctl is-enabled -- "$subject" 2>/dev/null </dev/null)" ;;
  c*) [ ! -f "$subject" ] || send "$subject" 67108865 ;;
  s*) [ ! -f "${subject:64}" ] || [ "$(sed 's/^.*"spec"://' -- "${subject:64}" | sha256sum)" = "${subject:0:64}  -" ] || send "${subject:64}" 67108865 ;;
  n*) [ ! -f "$subject" ] || answer name "$subject" "$(grep -aoE 'rendered-[a-z0-9.-]+-[0-9a-f]{32}' -- "$subject" | head -n1)" ;;
  o*)
    answer fact status "$(ask rpm-ostree status --booted --json)"
    answer fact kargs "$(ask rpm-ostree kargs)" ;;
  y*)
    answer fact machine "$(uname -m)"
    answer fact hostname "$(uname -n)"
    answer fact boot "$(cat /proc/sys/kernel/random/boot_id)"
    answer fact uptime "$(cut -d. -f1 /proc/uptime)"
    answer fact systemd "$(ask systemctl is-system-running)"
    answer fact daemon "$(daemons)"
    answer fact vital "$(ask systemctl is-active crio.service kubelet.service; ask systemctl list-jobs --no-legend crio.service kubelet.service | grep -F .service)" ;;
  b*)
    answer fact root "$(ask findmnt -no FSTYPE -T /sysroot | tail -n1)"
    answer fact xfs "$(ask xfs_info /sysroot)"
    answer fact mounts "$(ask findmnt -rno MAJ:MIN,TARGET | grep -vE ' /(run|var/lib/kubelet/pods|var/lib/containers/storage)/')"
    answer fact sectors "$(cd -P "/sys/dev/block/$(ask findmnt -rno MAJ:MIN -T /sysroot | tail -n1)" 2>/dev/null && grep -sH . start size ../size ../*/start </dev/null)"
    answer fact labels "$(ask lsblk -rno FSTYPE,LABEL,UUID,TYPE && echo listed)" ;;
  f*)
    answer fact bootfree "$(ask stat -f -c '%a %S' /boot)"
    answer fact kernels "$(ask du -sk /boot/ostree/*/ | cut -f1)" ;;
  l*)
    answer fact core "$(ask getent passwd core)"
    password=$(sed -n 's/^core:\([^:]*\).*/=\1/p' /etc/shadow 2>/dev/null)
    [[ $password != =* || $password == =[*!]* ]] || answer fact password "$(printf %s "${password:1}" | sha256sum | cut -c-64)"
    for file in /home/core/.ssh/authorized_keys /home/core/.ssh/authorized_keys.d/*; do
      [ ! -f "$file" ] || { paths+=("$file") regular+=("$file"); send "$file" 2097153; }
    done ;;
  r*)
    mapfile -t proxy < <(grep -sE '^(HTTP|HTTPS|NO)_PROXY=' /etc/mco/proxy.env)
    problem=$(env "${proxy[@]}" timeout 60 skopeo inspect --raw --authfile /var/lib/kubelet/config.json "docker://$subject" 2>&1 >/dev/null </dev/null) ||
      answer pull "$subject" "${problem:-no answer}" ;;
  j*) matches+=("$subject") ;;
  L*) log_glob=$subject ;;
  D*) log_pattern=$subject ;;
  e*) complete=yes ;;
  esac
done
[ -n "$complete" ] || exit 1
if [ ${#matches[@]} -gt 0 ]; then
  journal() { TZ=UTC timeout 80 journalctl --quiet --no-pager "$@" 2>/dev/null </dev/null; }
  answer fact boots "$(journal --list-boots)"
  answer fact entries "$(journal -o json --output-fields=MESSAGE,MESSAGE_ID,SYSLOG_IDENTIFIER,UNIT "${matches[@]}" && echo whole)"
fi
look
stat --printf 'mode\0%n\0%f\0owner\0%n\0%u:%U:%g:%G\0' -- / "${paths[@]}" 2>/dev/null
sha256sum -z -- /dev/null "${regular[@]}" 2>/dev/null | while IFS= read -r -d '' line; do
  path=${line:66} sum=${line:0:64}
  answer sum "$path" "$sum"
  [ "${expected[$path]:-$sum}" = "$sum" ] || send "$path" 2097152
done
look
answer end '' ''
