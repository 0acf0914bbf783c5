import { keys } from '../../protocol/layout';
import { fileReferences, uploadedSha256 } from '../../spec/files';
import type { ClusterRecord } from '../table/records';

/** The keys of the uploads that a cluster's spec names. */
export function namedUploads({ name, spec }: Pick<ClusterRecord, 'name' | 'spec'>): string[] {
  return fileReferences(spec)
    .flatMap(({ value }) => uploadedSha256(value) ?? [])
    .map((hash) => keys.upload(name, hash));
}
