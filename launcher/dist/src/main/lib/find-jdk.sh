# shellcheck shell=sh
# Sourced by the scripts. find_jdk sets $jdk and $jdk_version for a JDK 25 or later, or fails; require_jdk exits instead.

is_jdk_25() {
  [ -x "$1/bin/javac" ] && [ -r "$1/release" ] || return 1
  while IFS='=' read -r release_key release_value; do
    if [ "$release_key" = JAVA_VERSION ]; then
      jdk_version=${release_value#\"}
      jdk_version=${jdk_version%\"}
      [ "${jdk_version%%[!0-9]*}" -ge 25 ] 2>/dev/null
      return
    fi
  done <"$1/release"
  return 1
}

find_jdk() {
  jdk=${JAVA_HOME:-}
  is_jdk_25 "$jdk" && return
  if jdk=$(command -v java); then
    jdk=$(readlink -f "$jdk")
    jdk=${jdk%/bin/java}
    is_jdk_25 "$jdk" && return
  fi
  jdk_folders=${YONDER_JDK_PATH-/usr/lib/jvm:/usr/java:/opt:/opt/java:${HOME:-}/.sdkman/candidates/java:${HOME:-}/.jdks:${CONDA_PREFIX:-/opt/conda}/lib}:
  while [ -n "$jdk_folders" ]; do
    for jdk in "${jdk_folders%%:*}"/*; do
      is_jdk_25 "$jdk" && return
    done
    jdk_folders=${jdk_folders#*:}
  done
  return 1
}

require_jdk() {
  find_jdk && return
  cat >&2 <<'END'
yonder: found no JDK 25. Get one in any of these ways, or set JAVA_HOME to the one you have:
  sudo apt install openjdk-25-jdk-headless    (recent Debian and Ubuntu)
  sudo dnf install java-25-openjdk-devel      (Fedora)
  conda install -c conda-forge openjdk=25
  unpack Temurin 25 from https://adoptium.net into ~/.jdks
END
  exit 1
}

require_maven() {
  command -v mvn >/dev/null && return
  echo "yonder: building needs Maven 3.8 or later on the PATH, such as from 'sudo apt install maven'" >&2
  exit 1
}

require_no_colon() {
  case $1 in *:*)
    printf "yonder: the folder %s has a colon, which separates Java's class path; move Yonder to one without\n" "$1" >&2
    exit 1
    ;;
  esac
}

# Sets $jars to a folder's jars in byte order, as ranks have them: an AOT cache holds for that order alone.
list_jars() {
  require_no_colon "$1"
  jars=$(printf '%s\n' "$1"/*.jar | LC_ALL=C sort | tr '\n' :)
  jars=${jars%:}
}
