#!/bin/bash
# Fetches and checks Node.js and the agent. The network and the role may come later than the machine.
set -euo pipefail
# shellcheck source=/dev/null
. /etc/slipway/environment
cd /opt/slipway
[ ! -e fetched ] || exit 0
[ -z "${AWS_ENDPOINT_URL-}" ] || BUCKET_URL=$AWS_ENDPOINT_URL/$BUCKET

get() { curl -fsSL --connect-timeout 3 --speed-limit 1000 --speed-time 20 "$@"; }

metadata() {
  local token base=$METADATA_URL/latest
  [ "${AWS_EC2_METADATA_DISABLED-}" != true ] &&
    token=$(get -X PUT -H 'X-aws-ec2-metadata-token-ttl-seconds: 60' "$base/api/token") &&
    get -H "X-aws-ec2-metadata-token: $token" "$base/$1"
}

field() { sed -n "s/.*\"$1\" *: *\"\([^\"]*\)\".*/\1/p" <<<"$2"; }

# As in AWS's SDKs, keys in the environment come before the role's.
credentials() {
  local role keys form='user = "%s:%s"\nheader = "x-amz-security-token: %s"\n'
  # shellcheck disable=SC2059
  if [ -n "${AWS_ACCESS_KEY_ID-}" ]; then
    printf "$form" "$AWS_ACCESS_KEY_ID" "$AWS_SECRET_ACCESS_KEY" "${AWS_SESSION_TOKEN-}"
  else
    role=$(metadata meta-data/iam/security-credentials/) &&
      keys=$(metadata "meta-data/iam/security-credentials/$role") &&
      printf "$form" "$(field AccessKeyId "$keys")" "$(field SecretAccessKey "$keys")" "$(field Token "$keys")"
  fi
}

# The keys go by standard input, where no process list shows them.
s3() {
  local keys
  keys=$(credentials) && printf '%s\n' "$keys" |
    get -K - --aws-sigv4 "aws:amz:$AWS_REGION:s3" -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD' "${@:2}" "$BUCKET_URL/$1"
}

# STATUS STEP: tells the workflow, if the bucket can be reached.
report() {
  local document id arn text now detail
  document=$(cat "${SLIPWAY_IDENTITY_FILE-}" 2>/dev/null || metadata dynamic/instance-identity/document) || return 0
  id=$(field instanceId "$document")
  arn="arn%3A$PARTITION%3Aec2%3A$AWS_REGION%3A$(field accountId "$document")%3Ainstance/$id"
  text="the download of $2: $(tail -n 1 error | tr -cd 'A-Za-z0-9 .,:/()_-')"
  now=$(date -u +%FT%TZ)
  detail="\"waitingFor\":\"$text\""
  [ "$1" = running ] ||
    detail="\"error\":{\"code\":\"DownloadFailed\",\"message\":\"Failed at $text\",\"hint\":\"Check the subnet's way out, the mirror and the machine's role.\"}"
  s3 "$MACHINES_PREFIX$arn/boot.json" -X PUT -H 'content-type: application/json' --data-binary \
    "{\"formatVersion\":1,\"instanceId\":\"$id\",\"role\":\"$MACHINE_ROLE\",\"group\":\"\",\"status\":\"$1\",\"phases\":[{\"name\":\"fetch-agent\",\"startedAt\":\"$started\"}],$detail,\"updatedAt\":\"$now\"}" || true
}

fetch_agent() {
  s3 "$AGENT_KEY" -o agent.js && sha256sum --quiet -c - <<<"$AGENT_SHA256  agent.js" >&2
}

fetch_node() {
  local name
  name=node-v$NODE_VERSION-linux-$(uname -m | sed 's/x86_64/x64/; s/aarch64/arm64/')
  get -O "$NODE_URL/SHASUMS256.txt" && get -O "$NODE_URL/$name.tar.gz" &&
    grep " $name.tar.gz\$" SHASUMS256.txt | sha256sum --quiet -c - >&2 &&
    mkdir -p node && tar -xzf "$name.tar.gz" -C node --no-same-owner --strip-components=1 "$name/bin/node" &&
    rm "$name.tar.gz"
}

# COMMAND STEP: never gives up, but calls it a failure after 15 minutes.
persist() {
  local tries=0
  until "$1" 2>error; do
    cat error >&2
    if ((++tries % 15 == 0)); then report "$( ((SECONDS < 900)) && echo running || echo failed)" "$2"; fi
    sleep 2
  done
}

started=$(date -u +%FT%TZ)
persist fetch_agent 'the agent'
persist fetch_node Node.js
# An SSM Agent that started without a network or a role backs off for up to an hour.
for unit in amazon-ssm-agent snap.amazon-ssm-agent.amazon-ssm-agent; do
  systemctl try-restart --no-block "$unit.service" 2>/dev/null || true
done
sync -f .
touch fetched
