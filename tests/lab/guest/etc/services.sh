# SPDX-License-Identifier: GPL-2.0 OR MIT
# shellcheck shell=sh
# A small gateway's services. Debian's static BusyBox runs its own applets without links.

start() {
	echo "Starting $1"
	"$@" || echo "FAILED: $1"
}

mkdir -p /sys /run /var/log /var/lib/misc /var/tmp /var/www /etc/dropbear
mount -t sysfs sys /sys
mount -t tmpfs run /run
hostname gateway
start mdev -s
start syslogd
start klogd
start modprobe -a nf_tables nft_ct
start nft -f /etc/nftables.conf
start ip link set lo up
start dnsmasq --user=nobody --pid-file=/run/dnsmasq.pid --no-resolv --server=192.0.2.1 &
start chronyd -u nobody 'local stratum 10' 'pidfile /run/chronyd.pid' &
start dropbear -R -P /run/dropbear.pid &
start lighttpd -f /etc/lighttpd.conf &
wait
start dropbearkey -t ed25519 -f /run/session.key
start sync
netstat -ltn
echo "The gateway is up"
