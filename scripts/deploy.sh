#!/usr/bin/env bash
# Deploys the app, and says how to use it.
#
#   deploy.sh CDK OUTPUTS_FILE [FLAG...]
set -euo pipefail
cdk=$1 outputs=$2
shift 2

# CloudFormation cannot roll back a table that is protected from deletion. So a
# deploy that makes the table, or finds it unprotected, protects it in a second
# step. If the comparison fails, the deploy below gives the reason.
changes=$("$cdk" diff --no-change-set --no-color "$@" 2>&1) || true
if grep -qE '^\[\+\] AWS::DynamoDB::Table|\] DeletionProtectionEnabled' <<<"$changes"; then
  "$cdk" deploy --context first-deploy=true "$@"
fi
"$cdk" deploy --outputs-file "$outputs" "$@"

echo 'Hopgate is deployed. To use it:'
sed -n 's/^ *"URL": "\([^"]*\)".*/  export HOPGATE_URL=\1/p' "$outputs"
sed -n 's/^ *"OperatorToken": "\([^"]*\)".*/  export HOPGATE_TOKEN=$(\1)/p' "$outputs"
echo '  bin/hopgate doctor'
