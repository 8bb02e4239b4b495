#!/usr/bin/env bash
# Deploys the app to a running emulator, loads the example and says how to use it.
#
#   up.sh CDK DIR AGENT_HOST AWS...
#
# DIR takes the CDK's output. AGENT_HOST is this machine's name as the functions
# know it, and AWS... runs the AWS CLI against the emulator. The environment
# gives the CDK its endpoint and the app its options.
set -euo pipefail
cdk=$1 dir=$2 agent_host=$3
shift 3

# Bootstrapping a named account needs no app, so the app is synthesized only once.
account=$("$@" sts get-caller-identity --query Account --output text)
"$cdk" bootstrap --app '' "aws://$account/$AWS_REGION"
"$cdk" deploy --require-approval never --output "$dir/cdk.out" --outputs-file "$dir/outputs.json"

output() { sed -n "s/^ *\"$1\": \"\([^\"]*\)\".*/\1/p" "$dir/outputs.json"; }
read -ra get_token <<<"$(output OperatorToken)"
HOPGATE_URL=$(output URL)
HOPGATE_TOKEN=$("$@" "${get_token[@]:1}")
export HOPGATE_URL HOPGATE_TOKEN

sed "s/host.docker.internal/$agent_host/" localstack/example.yaml >"$dir/example.yaml"
bin/hopgate apply "$dir/example.yaml"
key=$(bin/hopgate keys create planner --agent planner -w acme)

echo 'Hopgate is running, and its agent researcher is whatever listens on port 9000. To use it:'
printf '  export %s=%q\n' HOPGATE_URL "$HOPGATE_URL" HOPGATE_TOKEN "$HOPGATE_TOKEN" KEY "$key"
