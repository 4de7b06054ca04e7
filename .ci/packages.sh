# shellcheck shell=bash
# The Debian packages that each job needs, for ./bootstrap, .ci/run and make.

# install_packages JOB...: build, test, lint, fuzz, bench or deb.
install_packages() {
    local job package wanted=() missing=() sudo=()
    local servers=(postgresql mariadb-server-core mariadb-client sqlite3 time)
    for job; do
        case $job in
        build)
            wanted+=(gcc libc6-dev make autoconf automake pkg-config unixodbc-dev libsqliteodbc
                odbc-postgresql odbc-mariadb libjansson-dev libinih-dev libxxhash-dev libmicrohttpd-dev
                libpq-dev libsqlite3-dev libunistring-dev)
            ;;
        test)
            wanted+=(libcmocka-dev libmariadb-dev "${servers[@]}" chromium chromium-sandbox faketime
                pgbouncer virtuoso-opensource-7-bin libvirtodbc0)
            ;;
        fuzz) wanted+=(clang libclang-rt-14-dev) ;;
        bench) wanted+=("${servers[@]}" libmariadb-dev pgloader) ;;
        deb) wanted+=(build-essential debhelper libcmocka-dev libmariadb-dev) ;;
        lint) wanted+=(clang-format clang-tidy shellcheck) ;;
        esac
    done

    if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian. dpr needs your system's counterparts of: ${wanted[*]}" >&2
        return 0
    fi

    for package in "${wanted[@]}"; do
        dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0

    if [ "$(id -u)" != 0 ]; then
        if ! command -v sudo >/dev/null; then
            echo "Ask an administrator to run: apt-get install ${missing[*]}" >&2
            return 1
        fi
        sudo=(sudo)
    fi
    echo "Installing ${missing[*]}" >&2
    "${sudo[@]}" apt-get update -qq >&2 &&
        "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
            apt-get install -qq -y --no-install-recommends "${missing[@]}" >&2
}
