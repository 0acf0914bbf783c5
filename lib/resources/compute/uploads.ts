import { Missing } from '../../failure';
import { keys } from '../../protocol/layout';
import { sha256 } from '../../sha256';
import { uploadedSha256 } from '../../spec/files';
import { removeObjects, type SeenObjects } from '../identity/objects';
import { listBucket, onObjects } from '../identity/permissions';
import type { ReadContext, Resource } from '../shared/resource';

/** Machines cannot read uploads, so the contents go into what is stored for them. */
export async function readUpload({ bucket, cluster }: ReadContext, url: string, what: string): Promise<Buffer> {
  const hash = uploadedSha256(url);
  const body = hash ? (await bucket.read(keys.upload(cluster.name, hash)))?.body : undefined;
  if (body && sha256(body) === hash) return body;
  const hint = 'Apply the spec with the CLI, which uploads the files that it names.';
  throw new Missing('UploadMissing', `The upload for ${what}, ${url}, is missing or damaged.`, hint);
}

/** What the resources share that store uploads for machines. Their objects stay for as long as a machine may read them. */
export const storedForMachines: Pick<Resource<unknown, SeenObjects>, 'remove' | 'removeAfter' | 'permissions'> = {
  remove: removeObjects,
  removeAfter: ['instance-group'],

  permissions: (stack) => ({
    observe: [listBucket(stack)],
    ensure: [
      listBucket(stack),
      onObjects(stack, 'GetObject', 'uploads/*'),
      onObjects(stack, 'PutObject', 'clusters/*'),
    ],
    remove: [onObjects(stack, 'DeleteObject', 'clusters/*')],
  }),
};
