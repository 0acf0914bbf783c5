// A modelled machine verifies no certificate and holds no Secret. It only says which keys it would use and trust.
import { setTimeout as delay } from 'node:timers/promises';
import { readPki } from '../../../lib/agent/base/stored';
import { certificatesIn } from '../../../lib/agent/kubernetes/key-files';
import { reportCas } from '../../../lib/agent/nodes/worker-cas';
import { keysInForce } from '../../../lib/pki/keys-in-force';
import { keys } from '../../../lib/protocol/layout';
import { sha256 } from '../../../lib/sha256';
import type { Self } from './world';

/** Of the wall clock. */
const LOOK_MS = 1_000;

/** Tests read a member's console for this line. */
export async function logKeys(self: Self): Promise<void> {
  const { ca, etcdCa, frontProxyCa, serviceAccount, secrets } = keysInForce(await readPki(self));
  const marks = (texts: string[]): string[] => texts.map((text) => sha256(text.trim()).slice(0, 8));
  const authorities = [ca, etcdCa, frontProxyCa];
  const uses = [ca.signer, ...authorities.map(({ own }) => own)].map(({ certificate }) => certificate);
  const trusts = authorities.flatMap(({ trusted }) => certificatesIn(trusted));
  const said = {
    uses: marks([...uses, serviceAccount.own.publicKey, secrets[0].secret]),
    trusts: marks([...trusts, ...serviceAccount.publicKeys, ...secrets.map(({ secret }) => secret)]),
  };
  self.log(`Keys: ${JSON.stringify(said)}`);
}

/** For a worker that a rotation has launched. It ends once there is one CA, since the next rotation replaces the worker. */
export async function followCas(self: Self): Promise<void> {
  const read = (): Promise<{ body: Buffer } | undefined> =>
    self.bucket.read(keys.caCertificate(self.config.cluster.id));
  for (; ; await delay(LOOK_MS, undefined, { signal: self.power, ref: false })) {
    const bundle = (await read().catch(() => undefined))?.body.toString() ?? '';
    if (certificatesIn(bundle).length === 1) return reportCas(self, bundle);
  }
}
