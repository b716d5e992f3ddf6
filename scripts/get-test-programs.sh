#!/bin/sh
# Gets the programs that the tests drive, where it can. Tests that still lack theirs are skipped by name.
# With the argument `kubernetes`, it also gets those of `make check-kubernetes`.
set -fu
ALSO=${1-}
POLICY=/usr/sbin/policy-rc.d
PATH=$PATH:$PWD/.tools/bin

has() {
    for name; do command -v "$name" >/dev/null && return; done
    return 1
}

missing_from_debian() {
    has redis-server valkey-server || echo redis-server
    has haproxy || echo haproxy
    has promtool || echo prometheus
    has curl || echo curl
    has git || echo git
    has openssl || echo openssl
    has chromium chromium-browser google-chrome || echo chromium
    has firefox-esr firefox || echo firefox-esr
    # WebKit has no headless mode, so it needs a screen in memory. Without OpenGL, a camera's video freezes in it.
    has WebKitWebDriver || printf '%s\n' webkit2gtk-driver gstreamer1.0-gl libgl1-mesa-dri
    has Xvfb || echo xvfb
    has node || echo nodejs
    has npm || echo npm
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo -n "$@"; fi
}

from_debian() (
    has apt-get && as_root true 2>/dev/null || exit
    packages=$(missing_from_debian)
    echo "Installing with apt-get:" $packages
    as_root apt-get update -qq
    # Debian starts a server as it installs it, unless this script says no.
    if [ ! -e $POLICY ]; then
        trap 'as_root rm -f $POLICY' EXIT
        trap exit INT TERM
        printf '#!/bin/sh\nexit 101\n' | as_root install /dev/stdin $POLICY
    fi
    # As patterns, so that a package which this system lacks does not stop the others.
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
        $(printf '?exact-name(%s)!?virtual ' $packages) >/dev/null
    for package in $packages; do
        [ ! -e "/etc/init.d/$package" ] || as_root update-rc.d "$package" disable
    done
)

# Debian has none of these. MediaMTX is the RTSP server, and SeaweedFS the S3 server.
missing_from_conda_forge() {
    has mediamtx || echo mediamtx
    has weed || echo seaweedfs
    has helm || echo kubernetes-helm
    [ "$ALSO" = kubernetes ] || return
    has etcd || echo etcd
    has kube-apiserver || echo kubernetes-server
    has kubectl || echo kubernetes-client
}

from_conda_forge() {
    if [ -d .tools/conda-meta ]; then action=install; else action=create; fi
    for conda in micromamba mamba conda; do
        if has $conda; then
            echo "Installing into .tools with $conda:" "$@"
            $conda $action --yes --quiet --prefix "$PWD/.tools" --override-channels -c conda-forge "$@"
            return
        fi
    done
}

[ -z "$(missing_from_conda_forge)" ] || from_conda_forge $(missing_from_conda_forge) &
[ -z "$(missing_from_debian)" ] || from_debian
wait
# Where there is no apt-get.
has redis-server valkey-server || from_conda_forge redis-server
for program in $(missing_from_debian) $(missing_from_conda_forge); do
    echo "$program is missing, so its tests cannot run. Install it from your system or conda-forge." >&2
done
