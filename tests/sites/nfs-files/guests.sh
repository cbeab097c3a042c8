# shellcheck shell=bash disable=SC2154,SC2034
# Makes, starts and stops the three guests. Each boots Debian's kernel, and runs this machine's own programs
# from a read-only view of its root. The caller sets $work, $share and $helpers.

guests=(server client1 client2) # 10.77.0.1, .2 and .3; `on` and `guest` know these addresses too
guest_pids=()

# The libraries are those of nfs-utils and rpcbind.
guest_packages=(qemu-system-x86 busybox-static cpio:cpio kmod iproute2:ip e2fsprogs libnfsidmap1 libwrap0
  libtirpc3 libevent-core-2.1-7 libsqlite3-0 libxml2 netbase)

# The kernel and the NFS programs are only unpacked. Installing them would change how this machine boots, and
# start an NFS server on it.
download_guest_software() {
  [[ -f $work/nfs-utils.tar ]] && return
  say "Downloading Debian's kernel and NFS programs"
  local kernel package
  apt-get update -qq
  kernel=$(apt-cache depends linux-image-amd64 | sed -n 's/^ *Depends: //p')
  rm -rf "$work/packages" "$work/kernel" "$work/nfs-utils"
  mkdir "$work/packages"
  (cd "$work/packages" && apt-get download -qq "$kernel" nfs-common nfs-kernel-server rpcbind)
  dpkg-deb --extract "$work/packages/$kernel"_*.deb "$work/kernel"
  depmod --basedir "$work/kernel" "${kernel#linux-image-}"
  for package in nfs-common nfs-kernel-server rpcbind; do
    dpkg-deb --extract "$work/packages/$package"_*.deb "$work/nfs-utils"
  done
  tar --create --file "$work/nfs-utils.partial" --directory "$work/nfs-utils" --exclude ./usr/share .
  mv "$work/nfs-utils.partial" "$work/nfs-utils.tar"
}

make_initramfs() {
  local folder=$work/initramfs release module
  release=$(ls "$work/kernel/lib/modules")
  rm -rf "$folder"
  mkdir -p "$folder"/{modules,host,memory,new}
  cp /bin/busybox "$helpers/init" "$folder"
  modprobe --dirname "$work/kernel" --set-version "$release" --show-depends --all virtio_pci virtio_net \
    virtio_blk 9pnet_virtio 9p overlay crc32c_generic ext4 nfsd nfsv3 nfsv4 |
    sed -n 's/^insmod \(.*\.ko\) *$/\1/p' | awk '!seen[$0]++' | while read -r module; do
    cp "$module" "$folder/modules"
    basename "$module"
  done >"$folder/modules/order"
  (cd "$folder" && find . | cpio --create --format newc --quiet) >"$work/initramfs.cpio"
}

# boot NAME NUMBER [QEMU OPTION...]
boot() {
  ip tuntap add "$1" mode tap
  ip link set "$1" master switch up
  qemu-system-x86_64 -nodefaults -display none -no-reboot -accel tcg -cpu max -m 768 \
    -kernel "$work"/kernel/boot/vmlinuz-* -initrd "$work/initramfs.cpio" -serial "file:$work/logs/$1.console" \
    -append "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests no_timer_check -- $1 $2" \
    -virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap \
    -virtfs "local,path=$share,mount_tag=share,security_model=none" \
    -netdev "tap,id=net,ifname=$1,script=no,downscript=no" \
    -device "virtio-net-pci,netdev=net,mac=52:54:00:77:00:0$2,romfile=" "${@:3}" </dev/null &
  guest_pids+=($!)
}

# Call it in a network namespace of its own: the guests run any command that reaches them.
start_guests() {
  local name deadline=$((SECONDS + 600))
  if [[ $(ip -oneline address show scope global) ]]; then
    echo "The guests must not be started on this machine's own network." >&2
    return 1
  fi
  say "Starting the guests"
  ip link set lo up
  ip link add switch address 52:54:00:77:00:fe type bridge
  ip address add 10.77.0.254/24 dev switch
  ip link set switch up
  rm -f "$work/export.img"
  mkfs.ext4 -q -b 4096 -I 256 -m 0 "$work/export.img" 256M >/dev/null
  boot server 1 -drive "file=$work/export.img,format=raw,if=virtio,cache=unsafe"
  boot client1 2
  boot client2 3
  for name in "${guests[@]}"; do
    until on "$name" true 2>/dev/null; do
      if ((SECONDS > deadline)) || [[ $(jobs -rp | wc -l) != "${#guests[@]}" ]]; then
        echo "The guests did not start:" >&2
        tail "$work"/logs/*.console >&2
        return 1
      fi
      sleep 1
    done
  done
}

stop_guests() {
  ((${#guest_pids[@]})) || return 0
  kill "${guest_pids[@]}" 2>/dev/null || true
  wait "${guest_pids[@]}" || true
}

on() { "$helpers/on" "$@"; }

# mount_export VERSION FOLDER [OPTIONS]: otherwise with Linux's defaults, and so with all of its caching.
mount_export() {
  local client source=server:/ # NFS 4 names the export with fsid=0 as the root
  [[ $1 != 3 ]] || source=server:/export
  for client in client1 client2; do
    on "$client" "mkdir -p $2; mountpoint -q $2 || mount -t nfs -o vers=$1${3:+,$3} $source $2"
    on "$client" "grep ' $2 .*vers=$1,' /proc/mounts" >>"$work/logs/mounts"
  done
}
