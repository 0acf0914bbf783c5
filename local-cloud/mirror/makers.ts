// What functions get in place of the makers' sites, in the layout MAKERS/HOST/PATH, where no machine runs the files.
// Every program and every layer is the same line of text, with its true checksum.
import { setTimeout as delay } from 'node:timers/promises';
import { sha256 } from '../../lib/sha256';
import type { Serve } from '../bridges/http';
import type { Reply } from '../endpoint/reply';
import { OCI_MANIFEST } from '.';

const STAND_IN = Buffer.from("A stand-in from Slipway's local cloud, not the maker's file.\n");
const OCI_INDEX = 'application/vnd.oci.image.index.v1+json';

const jsonOf = (value: object): Buffer => Buffer.from(JSON.stringify(value));
const descriptorOf = (mediaType: string, body: Buffer): object => ({
  mediaType,
  digest: `sha256:${sha256(body)}`,
  size: body.length,
});

const MANIFEST = jsonOf({
  schemaVersion: 2,
  mediaType: OCI_MANIFEST,
  config: descriptorOf('application/vnd.oci.image.config.v1+json', STAND_IN),
  layers: [],
});
const INDEX = jsonOf({
  schemaVersion: 2,
  mediaType: OCI_INDEX,
  manifests: ['amd64', 'arm64'].map((architecture) => ({
    ...descriptorOf(OCI_MANIFEST, MANIFEST),
    platform: { os: 'linux', architecture },
  })),
});

const found = (body: Buffer): Reply => ({ status: 200, headers: {}, body });

/** `milliseconds` is how long a file takes, by its path. */
export function standInMakers(milliseconds: (path: string) => number): Serve {
  return async ({ url = '' }) => {
    if (url.includes('/manifests/')) return found(url.includes('/manifests/sha256:') ? MANIFEST : INDEX);
    if (/(\.sha256(sum)?|\/SHA256SUMS|\/SHASUMS256\.txt)$/.test(url)) return found(Buffer.from(sha256(STAND_IN)));
    await delay(milliseconds(url), undefined, { ref: false });
    return found(STAND_IN);
  };
}
