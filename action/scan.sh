#!/usr/bin/env bash
# The GitHub Action's scan step. Its argument is the mcptack binary, and action.yml sets the INPUT_ variables.
set -euo pipefail

mcptack=$1
# Reports go outside the checkout, where a pull request cannot have planted a link.
out=$(mktemp -d "$RUNNER_TEMP/mcptack.XXXXXX")
args=(scan "--fail-on=${INPUT_FAIL_ON:-high}" -o "$out/scan.sarif" -o "$out/scan.md" -o "$out/scan.html")

fail() {
  echo "::error::$1"
  echo "exit-code=2" >>"$GITHUB_OUTPUT"
  exit 2
}

# from_base FLAG FILE passes the file as the base branch has it, so that a pull request cannot silence its own findings.
from_base() {
  local flag=$1 file=${2#"$PWD/"}
  if [ -z "$file" ]; then
    return
  elif [ -z "${BASE_SHA:-}" ] || [[ $file == /* ]]; then
    args+=("--$flag=$file")
    return
  fi
  git cat-file -e "$BASE_SHA^{commit}" 2>/dev/null || git fetch --quiet --depth=1 origin "$BASE_SHA" ||
    fail "cannot fetch the base commit to read its $flag; check out with fetch-depth: 0"
  local copy="$out/$flag-${file##*/}"
  if git show "$BASE_SHA:./$file" >"$copy" 2>/dev/null; then
    args+=("--$flag=$copy")
  else
    echo "::notice::The base branch has no such $flag, so none is used."
  fi
}

from_base baseline "${INPUT_BASELINE:-}"
from_base policy "${INPUT_POLICY:-}"
[ -z "${INPUT_TOOLS_FILE:-}" ] || args+=("--tools-file=$INPUT_TOOLS_FILE")
[ -z "${INPUT_LOCK:-}" ] || args+=("--lock=$INPUT_LOCK")
[ -z "${INPUT_MAX_TOKENS:-}" ] || args+=("--max-tokens=$INPUT_MAX_TOKENS")
[ "${INPUT_ONLINE:-}" != true ] || args+=(--online)

# A pull request can change the lock, or the code behind an unchanged launch. So it starts nothing at all.
if [ "${INPUT_LIVE:-}" = true ]; then
  [ -n "${INPUT_LOCK:-}" ] || fail "live needs a lock, which says what may be started"
  case $GITHUB_EVENT_NAME in
  push | schedule | workflow_dispatch) args+=(--live) ;;
  *) echo "::notice::No server is started on this event; the text in the lock is scanned instead." ;;
  esac
fi

while IFS= read -r path; do
  path=${path%$'\r'}
  case $path in
  "") ;;
  -*) args+=("./$path") ;;
  *) args+=("$path") ;;
  esac
done <<<"${INPUT_PATHS:-}"

code=0
"$mcptack" "${args[@]}" </dev/null || code=$?

echo "exit-code=$code" >>"$GITHUB_OUTPUT"
if [ -f "$out/scan.md" ]; then
  # GitHub drops a summary larger than 1 MiB.
  head -c 1000000 "$out/scan.md" >>"$GITHUB_STEP_SUMMARY"
  if [ "$(wc -c <"$out/scan.md")" -gt 1000000 ]; then
    printf '\n\n**The summary was cut here. The job log has every finding.**\n' >>"$GITHUB_STEP_SUMMARY"
  fi
  printf 'sarif-file=%s\nhtml-file=%s\n' "$out/scan.sarif" "$out/scan.html" >>"$GITHUB_OUTPUT"
fi
exit "$code"
