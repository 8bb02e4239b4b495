#!/usr/bin/env bash
# Starts or stops a MiniStack that listens only on loopback.
#
#   ministack.sh start DIR PYTHON PORT
#   ministack.sh finish DIR AWS_CLI   once the app is deployed
#   ministack.sh stop DIR
#
# DIR/ministack takes its log and its files. Starting also writes DIR/deploy.yaml,
# the options that suit the app to it.
set -euo pipefail
dir=$2
home=$dir/ministack
account=123456789012 # the only one in which the app allows agents on loopback

stop() {
  local pid
  pid=$(cat "$home/pid" 2>/dev/null) || return 0
  # After a reboot the ID can be another program's.
  if [ "/proc/$pid/cwd" -ef "$home" ]; then
    kill -KILL -- "-$pid" # and the functions' processes; it has nothing to save
    # Its port is free once no thread is alive.
    while grep -qsE '^State:\s+[A-Y]' "/proc/$pid"/task/*/status; do sleep 0.1; done
  fi
  rm -rf "$home/pid" "$home/tmp"
}

start() {
  local python=$1 port=$2
  local endpoint=http://127.0.0.1:$port
  if [ "$(uname)" != Linux ]; then
    echo "MiniStack runs the functions' binaries itself, so it needs Linux. Elsewhere, use make localstack." >&2
    exit 1
  fi
  stop
  mkdir -p "$home/tmp"
  # The functions inherit this environment, so it holds nothing of yours.
  # Without IOT_MTLS_ENABLED=0, port 8883 would open on every interface.
  (cd "$home" && exec setsid env -i PATH="$PATH" TMPDIR="$PWD/tmp" LOG_LEVEL=WARNING \
    BIND_HOST=127.0.0.1 GATEWAY_PORT="$port" IOT_MTLS_ENABLED=0 SFTP_ENABLED=0 \
    MINISTACK_ACCOUNT_ID=$account LAMBDA_ACCOUNT_CONCURRENCY=1000 \
    AWS_ENDPOINT_URL="$endpoint" AWS_EC2_METADATA_DISABLED=true \
    "$python" -m ministack) </dev/null >"$home/log" 2>&1 &
  echo $! >"$home/pid"

  # MiniStack writes a file of its own once it knows that the port is free.
  until [ -e "$home/tmp/ministack-$port.pid" ] && (: <>"/dev/tcp/127.0.0.1/$port") 2>/dev/null; do
    if ! kill -0 $! 2>/dev/null; then
      cat "$home/log" >&2
      echo "MiniStack did not start. To use another port, set MINISTACK_PORT." >&2
      exit 1
    fi
    sleep 0.1
  done

  cat >"$dir/deploy.yaml" <<END
account: "$account"
region: us-east-1
buffered: true
architecture: $(go env GOHOSTARCH)
egress: {allow-http: true, allow-loopback: true}
api-tags: {ms-custom-id: hopgate}
public-url: $endpoint/_aws/execute-api/hopgate/v1
END
}

# MiniStack's CloudFormation ignores these two settings, and the doctor wants them.
finish() {
  local aws=$1 table
  table=$(sed -n 's/^ *"Table": "\([^"]*\)".*/\1/p' "$dir/outputs.json")
  "$aws" dynamodb update-time-to-live --table-name "$table" --time-to-live-specification Enabled=true,AttributeName=x
  "$aws" dynamodb update-continuous-backups --table-name "$table" --point-in-time-recovery-specification PointInTimeRecoveryEnabled=true
}

case $1 in
start) start "$3" "$4" ;;
finish) finish "$3" >/dev/null ;;
stop) stop ;;
*) exit 2 ;;
esac
