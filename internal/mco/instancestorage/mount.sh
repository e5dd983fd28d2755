#!/bin/bash
# Usage: FOLDER COUNT PATTERN...
# Stripes, formats and mounts exactly COUNT ephemeral disks, at every boot. It
# takes only disks that are blank or that it has made, and keeps their data.
set -euo pipefail
shopt -s nullglob
folder=$1 count=$2 patterns=("${@:3}")
name=oc-mco
array=/dev/md/$name
# While this exists, what looks like our filesystem may be the remains of one.
formatting=/var/.$name-formatting
fail() { echo "$*" >&2; exit 1; }

find_disks() {
  local pattern link
  for pattern in "${patterns[@]}"; do
    for link in $pattern; do [[ $link == *-part[0-9]* ]] || readlink -f "$link"; done
  done | sort -u
}

# Prints blank, or TYPE:LABEL without a host's name, or whatever else was found.
contents() {
  local found status=0 type label
  found=$(blkid -p -o export "$1") || status=$?
  # blkid also finds nothing on a device that it cannot read.
  if [ $status = 2 ] && head -c 4096 "$1" >/dev/null; then echo blank; return; fi
  type=$(sed -n 's/^TYPE=//p' <<<"$found") label=$(sed -n 's/^LABEL=//p' <<<"$found")
  if [ $status != 0 ] || [ -z "$type" ] || grep -q ^PTTYPE= <<<"$found"; then echo "partitions or unknown data"; else echo "$type:${label##*:}"; fi
}

settle() { ! command -v udevadm >/dev/null || udevadm settle || true; }

stop_arrays() {
  local disk holder
  for disk in "${disks[@]}"; do
    for holder in /sys/class/block/"${disk##*/}"/holders/md*; do mdadm --stop "/dev/${holder##*/}"; done
  done
}

if mountpoint -q "$folder"; then
  [ "$(contents "$(findmnt -no SOURCE "$folder" | tail -n1)")" = "xfs:$name" ] || fail "something else is mounted at $folder"
  exit
fi

until [ "$(find_disks | wc -l)" -ge "$count" ] || [ $SECONDS -ge "${WAIT_SECONDS:-120}" ]; do sleep 1; done
settle
mapfile -t disks < <(find_disks)
[ ${#disks[@]} = "$count" ] || fail "found ${#disks[@]} ephemeral disks, and not $count: ${disks[*]}"

ours=linux_raid_member:$name blank=0
[ "$count" != 1 ] || ours=xfs:$name
for disk in "${disks[@]}"; do
  case $(contents "$disk") in
  blank) blank=$((blank + 1)) ;;
  "$ours") ;;
  *) fail "$disk holds $(contents "$disk"), so no disk was touched" ;;
  esac
done

[ $blank = 0 ] || { touch $formatting && sync /var; }
device=${disks[0]}
if [ "$count" != 1 ]; then
  device=$array
  # With one disk blank, the whole stripe is lost.
  if [ $blank != 0 ]; then
    stop_arrays
    mdadm --create $array --run --level=0 --metadata=1.2 --homehost=any --name=$name --raid-devices="$count" "${disks[@]}"
  elif [ ! -b $array ]; then
    stop_arrays
    mdadm --assemble $array "${disks[@]}"
  fi
  settle
fi

if [ -e $formatting ] || [ "$(contents "$device")" = blank ]; then
  mkfs.xfs -q -f -K -L $name "$device"
  rm -f $formatting
  sync /var
elif [ "$(contents "$device")" != "xfs:$name" ]; then
  fail "$device holds $(contents "$device"), so it was not touched"
fi

mkdir -p "$folder"
# CRI-O limits a container's size with project quotas, where the kernel has them.
mount -t xfs -o prjquota "$device" "$folder" 2>/dev/null || mount -t xfs "$device" "$folder"
# Not the files in it, which keep the labels that their containers gave them.
if [ -e /sys/fs/selinux/enforce ]; then restorecon -F "$folder"; fi
