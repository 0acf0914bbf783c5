#!/bin/bash
# Fetches and checks Node.js and the agent. The network and the role may come later than the machine.
set -euo pipefail
# shellcheck source=/dev/null
. /etc/slipway/environment
export http_proxy https_proxy no_proxy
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
  local role keys
  id=${AWS_ACCESS_KEY_ID-} secret=${AWS_SECRET_ACCESS_KEY-} session=${AWS_SESSION_TOKEN-}
  [ -z "$id" ] || return 0
  role=$(metadata meta-data/iam/security-credentials/) &&
    keys=$(metadata "meta-data/iam/security-credentials/$role") &&
    id=$(field AccessKeyId "$keys") secret=$(field SecretAccessKey "$keys") session=$(field Token "$keys")
}

sha() { sha256sum | cut -c-64; }

# HEX-KEY TEXT
hmac() {
  local i byte inner='' outer=''
  for ((i = 0; i < 128; i += 2)); do
    byte=$((16#0${1:i:2}))
    printf -v inner '%s\\x%02x' "$inner" $((byte ^ 54))
    printf -v outer '%s\\x%02x' "$outer" $((byte ^ 92))
  done
  printf %b "$outer$(printf %b%s "$inner" "$2" | sha | sed 's/../\\x&/g')" | sha
}

# METHOD KEY: signed here, since curl 7.81 signs wrongly. No process list shows a key.
s3() {
  local id secret session now scope headers names key part url=$BUCKET_URL/$2 n=$'\n'
  local at=${url#*://}
  credentials || return
  now=$(date -u +%Y%m%dT%H%M%SZ)
  scope=${now::8}/$AWS_REGION/s3/aws4_request
  headers=host:${at%%/*}${n}x-amz-content-sha256:UNSIGNED-PAYLOAD${n}x-amz-date:$now${session:+${n}x-amz-security-token:$session}
  names=$(cut -d: -f1 <<<"$headers" | paste -sd';')
  key=$(printf %s "AWS4$secret" | od -An -vtx1 | tr -d ' \n')
  part=$(printf %s "$1$n/${at#*/}$n$n$headers$n$n$names${n}UNSIGNED-PAYLOAD" | sha)
  for part in ${scope//\// } "AWS4-HMAC-SHA256$n$now$n$scope$n$part"; do key=$(hmac "$key" "$part"); done
  get -X "$1" -H @- "${@:3}" "$url" <<<"$headers${n}authorization:AWS4-HMAC-SHA256 Credential=$id/$scope,SignedHeaders=$names,Signature=$key"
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
    detail="\"error\":{\"code\":\"DownloadFailed\",\"message\":\"Failed at $text\",\"hint\":\"Check the subnet's way out, the proxy, the mirror and the machine's role.\"}"
  s3 PUT "$MACHINES_PREFIX$arn/boot.json" -H 'content-type: application/json' --data-binary \
    "{\"formatVersion\":1,\"instanceId\":\"$id\",\"role\":\"$MACHINE_ROLE\",\"group\":\"\",\"status\":\"$1\",\"phases\":[{\"name\":\"fetch-agent\",\"startedAt\":\"$started\"}],$detail,\"updatedAt\":\"$now\"}" || true
}

# A proxy may show a certificate of these very CAs, so their checksums vouch for them, and not TLS.
fetch_cas() {
  local sum
  : >cas
  for sum in $TRUSTED_CAS; do
    s3 GET "$CAS_PREFIX$sum" --insecure -o ca && sha256sum --quiet -c - <<<"$sum  ca" >&2 && awk 1 ca >>cas || return
  done
  install -Dm644 cas "$NODE_EXTRA_CA_CERTS" || return
  if [ -d /etc/pki/ca-trust ]; then
    install -Dm644 cas /etc/pki/ca-trust/source/anchors/slipway.crt && update-ca-trust
  else
    install -Dm644 cas /usr/local/share/ca-certificates/slipway.crt && update-ca-certificates
  fi
}

fetch_agent() {
  s3 GET "$AGENT_KEY" -o agent.js && sha256sum --quiet -c - <<<"$AGENT_SHA256  agent.js" >&2
}

unpack() {
  mkdir -p node && tar -xzf "$1.tar.gz" -C node --no-same-owner --strip-components=1 "$1/bin/node" && rm "$1.tar.gz"
}

fetch_node() {
  local name
  name=node-v$NODE_VERSION-linux-$(uname -m | sed 's/x86_64/x64/; s/aarch64/arm64/')
  [ "$STAGED" ] && s3 GET "$STAGED$name/node.tar.gz" -o "$name.tar.gz" 2>/dev/null && unpack "$name" && return
  get -O "$NODE_URL/SHASUMS256.txt" && get -O "$NODE_URL/$name.tar.gz" &&
    grep " $name.tar.gz\$" SHASUMS256.txt | sha256sum --quiet -c - >&2 && unpack "$name"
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
[ -z "${TRUSTED_CAS-}" ] || persist fetch_cas 'the trusted CAs'
persist fetch_agent 'the agent'
persist fetch_node Node.js
# An SSM Agent that started without a network or a role backs off for up to an hour.
for unit in amazon-ssm-agent snap.amazon-ssm-agent.amazon-ssm-agent; do
  systemctl try-restart --no-block "$unit.service" 2>/dev/null || true
done
sync -f .
touch fetched
