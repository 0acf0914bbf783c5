// A company's servers, on this computer's loopback: tinyproxy, a registry, and a chart repository. The last two have a
// private CA and a password. Machines name them 0.0.0.0, which only the proxy can reach.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, request } from 'node:https';
import { createServer as createTcpServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { isListening } from '../../lib/agent/base/probe';
import { newAuthority, newServerCertificate } from '../../lib/pki/certificates';
import { sha256 } from '../../lib/sha256';
import { tarGz } from '../../lib/tar';
import { OCI_MANIFEST } from '../../local-cloud/mirror';
import { ensureCompanyServers } from '../../local-cloud/tools';
import { until } from './workflows';

export const CREDENTIALS = { username: 'robot', password: 'Zq7 "quoted" $pass:word' };
/** The bcrypt hash of that password, which is the only kind that the registry takes. */
const HTPASSWD = 'robot:$2b$04$abcdefghijklmnopqrstuuEk31lr.xSyFEoBGS1/8JXVa7yYRfFa6';
const AUTHORIZATION = `Basic ${btoa(`${CREDENTIALS.username}:${CREDENTIALS.password}`)}`;

async function freePort() {
  const server = createTcpServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** A chart that makes one config map, named after its release. */
function chartOf(name) {
  const metadata = { apiVersion: 'v2', name, version: '1.0.0' };
  const template = `{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Release.Name }}"}, data: {chart: ${name}}}`;
  const archive = tarGz({ [`${name}/Chart.yaml`]: JSON.stringify(metadata), [`${name}/templates/map.yaml`]: template });
  return { metadata, archive };
}

export async function startCompany() {
  const programs = await ensureCompanyServers();
  const folder = mkdtempSync(join(tmpdir(), 'slipway-company-'));
  const file = (name, text = '') => {
    writeFileSync(join(folder, name), text);
    return join(folder, name);
  };
  const ca = await newAuthority('company');
  const { certificate: cert, key } = await newServerCertificate(ca, ['0.0.0.0', '127.0.0.1'], 86_400);
  const [proxyPort, registryPort] = [await freePort(), await freePort()];

  const proxyConfig = [
    ...[`Port ${proxyPort}`, 'Listen 127.0.0.1', 'Timeout 600', 'MaxClients 200', 'LogLevel Connect'],
    // It leads to this computer alone, and not to the internet.
    ...[`Filter "${file('allowed', '^0\\.0\\.0\\.0$\n')}"`, 'FilterDefaultDeny Yes'],
  ];
  const registryConfig = {
    version: 0.1,
    storage: { filesystem: { rootdirectory: join(folder, 'registry') } },
    http: { addr: `127.0.0.1:${registryPort}`, tls: { certificate: file('cert', cert), key: file('key', key) } },
    auth: { htpasswd: { realm: 'company', path: file('htpasswd', HTPASSWD) } },
  };
  const run = (name, ...args) => {
    const log = openSync(file(`${name}.log`), 'a');
    // The kernel ends it if the test's process dies.
    return spawn('setpriv', ['--pdeathsig', 'KILL', programs[name], ...args], { stdio: ['ignore', log, log] });
  };
  const children = [
    run('proxy', '-d', '-c', file('proxy.conf', `${proxyConfig.join('\n')}\n`)),
    run('registry', 'serve', file('registry.yaml', JSON.stringify(registryConfig))),
  ];
  for (const port of [proxyPort, registryPort]) await until(() => isListening('127.0.0.1', port), 30);

  const served = chartOf('plain');
  const index = {
    entries: { plain: [{ ...served.metadata, urls: ['plain-1.0.0.tgz'], digest: sha256(served.archive) }] },
  };
  const repository = createServer({ cert, key }, ({ url, headers }, response) => {
    if (headers.authorization !== AUTHORIZATION) response.writeHead(401).end();
    else response.end(url.endsWith('.tgz') ? served.archive : JSON.stringify(index));
  }).listen(0, '127.0.0.1');
  await once(repository, 'listening');

  async function call(method, path, body?, type = 'application/octet-stream') {
    const headers = { authorization: AUTHORIZATION, 'content-type': type };
    const sent = request(new URL(path, `https://127.0.0.1:${registryPort}`), { method, headers, ca: ca.certificate });
    const [reply] = await once(sent.end(body), 'response');
    expect([path, Math.floor(reply.resume().statusCode / 100)]).toEqual([path, 2]);
    return reply.headers.location;
  }

  /** The first of the blobs is the configuration. */
  async function push(name, tag, blobs: [string, Buffer][]) {
    const [config, ...layers] = await Promise.all(
      blobs.map(async ([mediaType, body]) => {
        const digest = `sha256:${sha256(body)}`;
        await call('PUT', `${await call('POST', `/v2/${name}/blobs/uploads/`)}&digest=${digest}`, body);
        return { mediaType, digest, size: body.length };
      }),
    );
    const manifest = { schemaVersion: 2, mediaType: OCI_MANIFEST, config, layers };
    await call('PUT', `/v2/${name}/manifests/${tag}`, JSON.stringify(manifest), OCI_MANIFEST);
  }

  const pushed = chartOf('packed');
  await push('charts/packed', '1.0.0', [
    ['application/vnd.cncf.helm.config.v1+json', Buffer.from(JSON.stringify(pushed.metadata))],
    ['application/vnd.cncf.helm.chart.content.v1.tar+gzip', pushed.archive],
  ]);
  const [registry, charts] = [registryPort, repository.address().port].map((port) => `0.0.0.0:${port}`);

  return {
    proxyPort,
    registry,
    charts,
    caFile: file('ca.pem', ca.certificate),
    addons: [
      { name: 'from-registry', chart: { repo: `oci://${registry}/charts`, name: 'packed', version: '1.0.0' } },
      { name: 'from-repository', chart: { repo: `https://${charts}`, name: 'plain', version: '1.0.0' } },
    ],
    push,
    logOf: (name: 'proxy' | 'registry') => readFileSync(join(folder, `${name}.log`), 'utf8'),
    async stop() {
      repository.close().closeAllConnections();
      await Promise.all(children.map((child) => child.kill('SIGKILL') && once(child, 'exit')));
      rmSync(folder, { recursive: true });
    },
  };
}

export type Company = Awaited<ReturnType<typeof startCompany>>;
