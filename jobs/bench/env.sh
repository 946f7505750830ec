# Sourced by run and lint, which set $here to this folder.

cache=${KNNPIPE_BENCH_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/knnpipe-bench}
mkdir -p "$cache"
cache=$(cd "$cache" && pwd)

# environment NAME PACKAGE... installs the packages in $cache/envs/NAME, unless they are there.
environment() {
	prefix=$cache/envs/$1
	shift
	[ "$(cat "$prefix/.packages" 2>/dev/null)" = "$*" ] && return
	command -v micromamba >/dev/null || {
		echo "micromamba is not on PATH; install it first (see jobs/bench/README.md)" >&2
		exit 69
	}
	echo "Installing $* in $prefix" >&2
	rm -rf "$prefix"
	micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "$@" >&2
	echo "$*" >"$prefix/.packages"
}
