#!/usr/bin/env bash
# The life of the package, in a Debian of its own that has the example jobs and the page's commands
# in /srv. No systemd runs there, so a stand-in starts the unit's command as the unit's user.
set -euxo pipefail
[[ $$ == 1 ]] # never on a real system
ip link set lo up
echo "127.0.0.1 $HOSTNAME" >>/etc/hosts

cat >/usr/local/bin/systemctl <<'END'
#!/bin/bash -e
unit() { sed -n "s/^$1=//p" /usr/lib/systemd/system/bbnode.service; }
[[ $1 == start ]] || /bin/systemctl "${@/--now/--quiet}"
[[ $1 == start || $* == 'enable --now bbnode' ]] || exit 0
install -d -o "$(unit User)" -m "$(unit StateDirectoryMode)" "/var/lib/$(unit StateDirectory)"
cd / && umask "$(unit UMask)"
env -i setpriv --reuid "$(unit User)" --regid "$(unit User)" --clear-groups --no-new-privs $(unit ExecStart) >>/srv/log 2>&1 &
bbnode status --wait done --timeout 2m
END
cat >/usr/local/bin/edit-config <<'END'
#!/bin/sh
printf 'job = "/srv/solo.toml"\ndata = "/srv/digits-train.csv"\n' >>"$1"
END
chmod +x /usr/local/bin/*

SUDO_EDITOR=/usr/local/bin/edit-config bash -e page.sh
[[ $(systemctl is-enabled bbnode) == enabled ]]
[[ -z $(systemd-analyze verify /usr/lib/systemd/system/bbnode.service 2>&1) ]]
systemd-analyze security --offline=true --threshold=20 /usr/lib/systemd/system/bbnode.service >/dev/null
identity() { bbnode status --json | grep -E 'peer_id|model_sha256'; }
before=$(identity)

# Root must leave no files of its own in the folder of a stopped service.
bbnode stop
[[ $(bbnode history 2>&1) == *'sudo -u bbnode'* ]]
sudo -u bbnode bbnode export --out /tmp/trained.onnx

dpkg-deb --raw-extract dist/bbnode_1.0.0_amd64.deb newer
sed -i 's/^Version: .*/Version: 1.0.1/' newer/DEBIAN/control
dpkg-deb -Znone --build newer newer.deb
dpkg --install newer.deb
grep -q solo.toml /etc/bbnode/node.toml
systemctl start bbnode
[[ $(identity) == "$before" ]]

bbnode stop
dpkg --purge bbnode
[[ ! -e /usr/bin/bbnode && ! -e /etc/bbnode && -d /var/lib/bbnode/db ]]
[[ -z $(find /etc/systemd -name bbnode.service) ]]
