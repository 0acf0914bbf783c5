// The local cloud's mirror, in the layout MIRROR/HOST/PATH. It serves stand-ins for the built-in charts.
import { once } from 'node:events';
import { createReadStream, existsSync, readFileSync, statSync } from 'node:fs';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { sha256 } from '../../lib/sha256';
import { tarGz } from '../../lib/tar';
import { type ChartFiles, standInCharts } from './stand-ins';

const DESCRIPTION = "A stand-in from Slipway's local cloud, not the real chart.";
export const OCI_MANIFEST = 'application/vnd.oci.image.manifest.v1+json';

export interface Mirror {
  url: string;
  /** Adds a chart, beside those that its repository already has. */
  addChart(chart: ChartFiles): void;
  /** Serves `body` in place of an `https://` URL. */
  addFile(url: string, body: string | Buffer): void;
  stop(): Promise<void>;
}

const pathOf = (url: string): string => url.replace(/^\w+:\//, '');
const jsonOf = (value: object): Buffer => Buffer.from(JSON.stringify(value));

function send(response: ServerResponse, body: Buffer, type = 'application/octet-stream'): void {
  const digest = `sha256:${sha256(body)}`;
  response.writeHead(200, { 'content-type': type, 'content-length': body.length, 'docker-content-digest': digest });
  response.end(body);
}

function sendFile(response: ServerResponse, folder: string, path: string): boolean {
  const file = join(folder, path);
  const found = existsSync(file) ? statSync(file) : undefined;
  if (!found?.isFile()) return false;
  if (/\/manifests\/[^/]+$/.test(path)) send(response, readFileSync(file), OCI_MANIFEST);
  else pipeline(createReadStream(file), response.writeHead(200, { 'content-length': found.size }), () => undefined);
  return true;
}

/** `folder` holds more files to serve, in the same layout. */
export async function startMirror(folder?: string): Promise<Mirror> {
  const served = new Map<string, { body: Buffer; type?: string }>();
  const indexes = new Map<string, Record<string, object[]>>();
  const addFile: Mirror['addFile'] = (url, body) => served.set(pathOf(url), { body: Buffer.from(body) });

  function addToRegistry({ repo, name, version }: ChartFiles, metadata: object, archive: Buffer): void {
    const base = `/v2${pathOf(repo)}/${name}`;
    const blob = (mediaType: string, body: Buffer): object => {
      served.set(`${base}/blobs/sha256:${sha256(body)}`, { body });
      return { mediaType, digest: `sha256:${sha256(body)}`, size: body.length };
    };
    const body = jsonOf({
      schemaVersion: 2,
      config: blob('application/vnd.cncf.helm.config.v1+json', jsonOf(metadata)),
      layers: [blob('application/vnd.cncf.helm.chart.content.v1.tar+gzip', archive)],
    });
    for (const reference of [version, `sha256:${sha256(body)}`]) {
      served.set(`${base}/manifests/${reference}`, { body, type: OCI_MANIFEST });
    }
  }

  function addToIndex({ repo, name, version }: ChartFiles, metadata: object, archive: Buffer): void {
    const url = `${repo}/${name}-${version}.tgz`;
    const entries = indexes.get(repo) ?? {};
    entries[name] = [...(entries[name] ?? []), { ...metadata, urls: [url], digest: sha256(archive) }];
    indexes.set(repo, entries);
    addFile(url, archive);
    addFile(`${repo}/index.yaml`, jsonOf({ apiVersion: 'v1', entries }));
  }

  function addChart(chart: ChartFiles): void {
    const metadata = { apiVersion: 'v2', name: chart.name, version: chart.version, description: DESCRIPTION };
    const files = Object.entries({ 'Chart.yaml': JSON.stringify(metadata), ...chart.files });
    const archive = tarGz(Object.fromEntries(files.map(([path, text]) => [`${chart.name}/${path}`, text])));
    (chart.repo.startsWith('oci://') ? addToRegistry : addToIndex)(chart, metadata, archive);
  }

  for (const chart of standInCharts()) addChart(chart);

  const server = createServer((request, response) => {
    // Parsing also resolves any `..`.
    const { pathname } = new URL(request.url ?? '', 'http://mirror');
    const found = served.get(pathname);
    if (found) send(response, found.body, found.type);
    else if (!(folder && sendFile(response, folder, pathname))) {
      response.writeHead(404).end('This mirror holds only stand-ins for the built-in charts and programs.\n');
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    addChart,
    addFile,
    async stop() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}
