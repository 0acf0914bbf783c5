// One architecture of a container image, from a registry that needs no login, as an archive that `ctr` imports.
import type { Architecture } from '../../protocol/artifacts';
import { sha256 } from '../../sha256';
import { TAR_END, tarEntry } from '../../tar';
import { type Content, checked, get, requireHash } from './makers';

const MANIFEST_TYPES = [
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.oci.image.manifest.v1+json',
  'application/vnd.docker.distribution.manifest.list.v2+json',
  'application/vnd.docker.distribution.manifest.v2+json',
].join(', ');

interface Descriptor {
  mediaType: string;
  digest: string;
  size: number;
  platform?: { os: string; architecture: string };
}

/** An index has `manifests`, and an image has the rest. */
interface Manifest {
  manifests?: Descriptor[];
  config: Descriptor;
  layers: Descriptor[];
}

interface Fetched {
  manifest: Manifest;
  body: Buffer;
  descriptor: Descriptor;
}

const hashIn = (digest: string): string => digest.replace(/^sha256:/, '');

async function fetchManifest(repository: string, reference: string, signal: AbortSignal): Promise<Fetched> {
  const url = `${repository}/manifests/${reference}`;
  const reply = await get(url, signal, MANIFEST_TYPES);
  const body = Buffer.from(await reply.arrayBuffer());
  const promised = reference.startsWith('sha256:') ? reference : reply.headers.get('docker-content-digest');
  if (promised) requireHash(url, sha256(body), hashIn(promised));
  const manifest = JSON.parse(body.toString());
  const mediaType = manifest.mediaType ?? reply.headers.get('content-type');
  return { manifest, body, descriptor: { mediaType, digest: `sha256:${sha256(body)}`, size: body.length } };
}

async function manifestFor(repository: string, tag: string, arch: Architecture, signal: AbortSignal): Promise<Fetched> {
  const tagged = await fetchManifest(repository, tag, signal);
  const { manifests } = tagged.manifest;
  if (!manifests) return tagged;
  const own = manifests.find(({ platform }) => platform?.os === 'linux' && platform.architecture === arch);
  if (!own) throw new Error(`${repository} has no ${tag} for linux/${arch}`);
  return fetchManifest(repository, own.digest, signal);
}

function* smallFile(path: string, body: Buffer): Iterable<Uint8Array> {
  const { head, padding } = tarEntry(path, body.length);
  yield Buffer.concat([head, body, padding]);
}

async function* archive(
  image: string,
  repository: string,
  found: Fetched,
  signal: AbortSignal,
): AsyncIterable<Uint8Array> {
  const { manifest, body, descriptor } = found;
  const json = (value: object): Buffer => Buffer.from(JSON.stringify(value));
  const manifests = [{ ...descriptor, annotations: { 'io.containerd.image.name': image } }];
  yield* smallFile('oci-layout', json({ imageLayoutVersion: '1.0.0' }));
  yield* smallFile('index.json', json({ schemaVersion: 2, manifests }));
  yield* smallFile(`blobs/sha256/${hashIn(descriptor.digest)}`, body);
  for (const [digest, size] of new Map([manifest.config, ...manifest.layers].map((blob) => [blob.digest, blob.size]))) {
    const { head, padding } = tarEntry(`blobs/sha256/${hashIn(digest)}`, size);
    yield head;
    yield* checked(`${repository}/blobs/${digest}`, hashIn(digest), signal);
    yield padding;
  }
  yield TAR_END;
}

/** `image` is `HOST/NAME:TAG`. */
export async function imageOf(image: string, arch: Architecture, signal: AbortSignal): Promise<Content> {
  const [, host, name, tag = ''] = /^([^/]+)\/(.+):(.+)$/.exec(image) ?? [];
  const repository = `https://${host}/v2/${name}`;
  return { chunks: archive(image, repository, await manifestFor(repository, tag, arch, signal), signal) };
}
