import { CLAIMS_PREFIX, STAGED_PREFIX } from '../../protocol/layout';
import { readClaims, unclaimedFiles } from '../../store/bucket/staged';
import { done, type Resource } from '../shared/resource';
import { removeObjects, type SeenObjects } from './objects';
import { listBucket, onObjects } from './permissions';

/**
 * What a delete removes of the makers' files: first the cluster's claims, and then the sets that are left with none.
 * In that order, the last of several deletes at once always finds them unclaimed. The stage "Stage downloads" makes both.
 */
export const stagedFilesResource: Resource<never, SeenObjects> = {
  kind: 'staged-files',
  desired: () => [],

  async observe({ bucket, cluster }) {
    const claims = await readClaims(bucket);
    const own = claims.filter(({ clusterId }) => clusterId === cluster.id).map(({ key }) => key);
    if (own.length > 0) return [{ id: CLAIMS_PREFIX, label: "cluster's claims on staged downloads", objects: own }];
    const objects = await unclaimedFiles(bucket, claims);
    return objects.length > 0 ? [{ id: STAGED_PREFIX, label: 'staged downloads that no cluster needs', objects }] : [];
  },

  diff: () => [],
  ensure: async () => done,
  remove: removeObjects,
  removeAfter: [],

  permissions: (stack) => ({
    observe: [listBucket(stack)],
    ensure: [],
    remove: [onObjects(stack, 'DeleteObject', `${STAGED_PREFIX}*`, `${CLAIMS_PREFIX}*`)],
  }),
};
