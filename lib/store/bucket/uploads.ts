import { fileReferences, uploadedSha256 } from '../../spec/files';
import type { ClusterRecord } from '../table/records';
import { keys } from './layout';

/** The keys of the uploads that a cluster's spec names. */
export function namedUploads({ name, spec }: Pick<ClusterRecord, 'name' | 'spec'>): string[] {
  return fileReferences(spec)
    .flatMap(({ value }) => uploadedSha256(value) ?? [])
    .map((hash) => keys.upload(name, hash));
}
