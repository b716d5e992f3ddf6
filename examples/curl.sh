#!/bin/sh
# A session from start to finish: sh examples/curl.sh face.jpg [http://127.0.0.1:8000]
set -eu
image=$1 server=${2:-http://127.0.0.1:8000}
call() { curl --silent --show-error --fail-with-body --write-out '\n' "$@"; }

id=$(call --data '{"fps": 30}' "$server/v1/sessions" | python3 -c 'import json, sys; print(json.load(sys.stdin)["id"])')
for seq in 0 1 2; do
    call --data-binary "@$image" "$server/v1/sessions/$id/frames?seq=$seq"
done
call "$server/v1/sessions/$id"
call --request DELETE "$server/v1/sessions/$id"
