# shellcheck shell=bash
# The PostgreSQL servers that Debian does not have, for .ci/run.

# The oldest and the newest PostgreSQL that dpr supports. Debian has one in between.
# shellcheck disable=SC2034 # .ci/run and bootstrap read it
more_postgresql_versions=(13 18)

# install_postgresql VERSION FOLDER: conda-forge's build, in FOLDER/bin. The tests start it as another user than root.
install_postgresql() {
    if ! command -v micromamba >/dev/null; then
        echo "PostgreSQL $1 is installed with micromamba, which is missing." >&2
        return 1
    fi
    micromamba create --yes --quiet --prefix "$2" --channel conda-forge "postgresql=$1" >&2 && chmod -R go+rX "$2"
}
