#!/bin/sh
# Gets the programs that the tests drive, where it can. Tests that still lack theirs are skipped by name.
set -u
POLICY=/usr/sbin/policy-rc.d
PATH=$PATH:$PWD/.tools/bin

has() {
    for name; do command -v "$name" >/dev/null && return; done
    return 1
}

missing() {
    has redis-server valkey-server || echo redis-server
    has haproxy || echo haproxy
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
    echo "Installing with apt-get:" $(missing)
    as_root apt-get update -qq
    # Debian starts a server as it installs it, unless this script says no.
    if [ ! -e $POLICY ]; then
        trap 'as_root rm -f $POLICY' EXIT
        trap exit INT TERM
        printf '#!/bin/sh\nexit 101\n' | as_root install /dev/stdin $POLICY
    fi
    for package in $(missing); do
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$package" >/dev/null &&
            keep_from_booting "$package"
    done
)

keep_from_booting() {
    [ ! -e "/etc/init.d/$1" ] || as_root update-rc.d "$1" disable
}

# Debian has no MediaMTX, the RTSP server, and no SeaweedFS, the S3 server.
# Redis comes from here too where there is no apt-get.
missing_from_conda_forge() {
    has redis-server valkey-server || echo redis-server
    has mediamtx || echo mediamtx
    has weed || echo seaweedfs
}

from_conda_forge() {
    if [ -d .tools/conda-meta ]; then action=install; else action=create; fi
    for conda in micromamba mamba conda; do
        if has $conda; then
            echo "Installing into .tools with $conda:" $(missing_from_conda_forge)
            $conda $action --yes --quiet --prefix "$PWD/.tools" --override-channels -c conda-forge \
                $(missing_from_conda_forge)
            return
        fi
    done
}

[ -z "$(missing)" ] || from_debian
[ -z "$(missing_from_conda_forge)" ] || from_conda_forge
for program in $({ missing; missing_from_conda_forge; } | sort -u); do
    echo "$program is missing, so its tests cannot run. Install it from your system or conda-forge." >&2
done
