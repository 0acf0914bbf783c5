import { Missing } from '../../failure';
import { discoveryDocument, jwks } from '../../pki/issuer';
import { keysInForce } from '../../pki/keys-in-force';
import { keys, publicPrefix } from '../../protocol/layout';
import type { Pki } from '../../protocol/machine-config';
import { done, type Resource } from '../shared/resource';
import { removeObjects, type SeenObjects } from './objects';
import { listBucket, onObjects } from './permissions';

const KEY = 'issuer';
const LABEL = "service-account issuer's documents";

/** The discovery document and the public keys, which the issuer's URL serves. Every cluster has them. */
export const issuer: Resource<{ url: string }, SeenObjects> = {
  kind: KEY,

  desired: ({ resolved }) => [{ key: KEY, label: LABEL, needs: ['pki'], props: { url: resolved.issuerUrl } }],

  async observe({ bucket, cluster, state }) {
    const objects = (await bucket.list(publicPrefix(cluster.id))).map(({ key }) => key);
    return objects.length ? [{ key: KEY, id: state[KEY]?.id ?? KEY, label: LABEL, objects }] : [];
  },

  diff: ({ cluster }, _desired, seen) =>
    [keys.discovery(cluster.id), keys.jwks(cluster.id)]
      .filter((key) => !seen.objects.includes(key))
      .map((key) => ({ action: 'change', detail: `${key} is missing from the bucket` })),

  async ensure(context, { props }) {
    const { bucket, cluster } = context;
    const pki = await bucket.readJson<Pki>(keys.pki(cluster.id));
    if (!pki) {
      const message = `s3://${bucket.name}/${keys.pki(cluster.id)} has gone since it was written.`;
      throw new Missing('PkiMissing', message, 'Apply again, which takes it from a backup.');
    }
    await bucket.writeJson(keys.jwks(cluster.id), jwks(...keysInForce(pki).serviceAccount.publicKeys));
    await bucket.writeJson(keys.discovery(cluster.id), discoveryDocument(props.url));
    await context.save(KEY, { id: props.url });
    return done;
  },

  remove: removeObjects,
  removeAfter: ['instance-group'],

  permissions: (stack) => ({
    observe: [listBucket(stack)],
    ensure: [
      listBucket(stack),
      onObjects(stack, 'GetObject PutObject', 'clusters/*'),
      { actions: ['kms:Decrypt'], resources: [stack.keyArn] },
    ],
    remove: [onObjects(stack, 'DeleteObject', 'clusters/*')],
  }),
};
