#!/bin/sh
# A session from start to finish: sh examples/curl.sh face.jpg [http://127.0.0.1:8000]
# If the server has keys, put one in MIEN_API_KEY.
set -eu
image=$1 server=${2:-http://127.0.0.1:8000}
call() {
    curl --silent --show-error --fail-with-body --write-out '\n' ${MIEN_API_KEY:+--oauth2-bearer "$MIEN_API_KEY"} "$@"
}

options='{"fps": 30, "record": true, "metadata": {"visitor": "ada"}}'
created=$(call --data "$options" "$server/v1/sessions") || { echo "$created" >&2; exit 1; }
id=$(echo "$created" | python3 -c 'import json, sys; print(json.load(sys.stdin)["id"])')
session=$server/v1/sessions/$id
for seq in 0 1 2; do
    call --data-binary "@$image" "$session/frames?seq=$seq"
done
call --request POST "$session/finish"
call "$session/events"
call "$session"
echo
call --header "Accept: text/csv" "$session/frames"
call --request DELETE "$session"
