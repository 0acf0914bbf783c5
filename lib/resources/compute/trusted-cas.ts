import { keys, trustedCasPrefix } from '../../protocol/layout';
import { uploadUrl } from '../../spec/files';
import { existing, type SeenObjects } from '../identity/objects';
import { changes } from '../shared/differences';
import { done, type Resource } from '../shared/resource';
import { companyNetworkOf } from './company-network';
import { readUpload, storedForMachines } from './uploads';

export const TRUSTED_CAS = 'trusted-cas';
const LABEL = "machines' copies of the trusted CAs";

/** Each file is stored under its hash, which user data names. Earlier ones stay for the machines that still use them. */
export const trustedCas: Resource<{ hashes: string[] }, SeenObjects> = {
  kind: TRUSTED_CAS,

  desired(cluster) {
    const hashes = companyNetworkOf(cluster).trustedCas;
    return hashes ? [{ key: TRUSTED_CAS, label: LABEL, needs: [], props: { hashes } }] : [];
  },

  async observe({ bucket, state }) {
    const id = state[TRUSTED_CAS]?.id;
    const objects = id ? (await bucket.list(id)).map(({ key }) => key) : [];
    return id && objects.length > 0 ? [{ key: TRUSTED_CAS, id, label: LABEL, objects }] : [];
  },

  diff: ({ cluster }, { props }, { objects }) =>
    changes(props.hashes.some((hash) => !objects.includes(keys.trustedCa(cluster.id, hash))) && 'a file is missing'),

  async ensure(context, { props }) {
    const { bucket, cluster } = context;
    if (!context.state[TRUSTED_CAS]?.id) await context.save(TRUSTED_CAS, { id: trustedCasPrefix(cluster.id) });
    for (const hash of props.hashes) {
      const key = keys.trustedCa(cluster.id, hash);
      if ((await existing(bucket, key)).length > 0) continue;
      await bucket.write(key, await readUpload(context, uploadUrl(hash), 'a file of trustedCas'));
    }
    return done;
  },

  ...storedForMachines,
};
