#!/usr/bin/env bash
# Starts a gateway, three agents and a tool server on loopback, sends one request through
# them, and stops them. `make example` installs what it needs, and runs it.
set -euo pipefail
cd "$(dirname "$0")"

work=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -rf "$work"' EXIT

# start runs a server, and sets url to the first URL that it prints.
start() {
  : >"$work/$1.log"
  "${@:2}" >>"$work/$1.log" 2>&1 &
  until url=$(grep -m 1 -o 'http://127[^ ]*$' "$work/$1.log"); do
    kill -0 $! 2>/dev/null || { cat "$work/$1.log" >&2; exit 1; }
    sleep 0.1
  done
}

secret() { python -c 'import secrets; print(secrets.token_hex())'; }
sha256() { printf %s "$1" | python -c 'import hashlib, sys; print(hashlib.sha256(sys.stdin.buffer.read()).hexdigest())'; }

HOPGATE_TOKEN=$(secret) buyer_key=$(secret) orchestrator_key=$(secret) specialist_key=$(secret)
export HOPGATE_TOKEN
go build -o "$work" ./payments ./catalog

cd "$work" # or the gateway would apply hopgate.yaml before it is filled in
start gateway hopgate dev --listen 127.0.0.1:0
cd "$OLDPWD"
export HOPGATE_URL=$url
start orchestrator env -u HOPGATE_TOKEN HOPGATE_KEY="$orchestrator_key" python orchestrator/orchestrator.py
orchestrator_url=$url
start specialist env -u HOPGATE_TOKEN HOPGATE_KEY="$specialist_key" node specialist/main.js
specialist_url=$url
start catalog env -u HOPGATE_TOKEN "$work/catalog"
catalog_url=$url
start payments env -u HOPGATE_TOKEN "$work/payments"

sed -e "s|\$ORCHESTRATOR_URL|$orchestrator_url|; s|\$SPECIALIST_URL|$specialist_url|; s|\$PAYMENTS_URL|$url|" \
  -e "s|\$CATALOG_URL|$catalog_url|" \
  -e "s|\$BUYER_HASH|$(sha256 "$buyer_key")|; s|\$ORCHESTRATOR_HASH|$(sha256 "$orchestrator_key")|" \
  -e "s|\$SPECIALIST_HASH|$(sha256 "$specialist_key")|" hopgate.yaml >"$work/hopgate.yaml"
hopgate apply "$work/hopgate.yaml" >/dev/null

echo 'The buyer asks for a keyboard, a laptop and a monitor. The agents may spend $1 on the work.'
HOPGATE_KEY=$buyer_key hopgate send orchestrator 'keyboard, laptop, monitor' >"$work/answer" 2>&1 &
buyer=$!

until approval=$(hopgate approvals list -w shop | awk '$3 == "payments" { print $1 }') && [ -n "$approval" ]; do
  kill -0 $buyer 2>/dev/null || { cat "$work/answer" "$work"/*.log >&2; exit 1; }
  sleep 0.2
done
printf '\nThe laptop costs more than $500, so its payment waits:\n'
hopgate approvals list -w shop
read -r -p 'Approve it? [y/N] ' decision || true
if [ "$decision" = y ]; then
  hopgate approvals approve "$approval" -w shop >/dev/null
else
  hopgate approvals deny "$approval" -w shop --reason 'Too expensive' >/dev/null
fi

printf '\nThe answer:\n'
wait $buyer || true # the answer says what went wrong
cat "$work/answer"
printf '\nThe ledger:\n'
hopgate ledger tree -w shop "$(hopgate ledger list -w shop | awk 'NR == 2 { print $1 }')"
