import { createHash } from 'node:crypto';
import { resolve } from 'node:path';
import { MAX_UPLOAD_BYTES } from '../api/limits';
import { messageOf } from '../failure';
import { contentToUpload } from '../spec/certificates';
import { fileReferences, uploadUrl } from '../spec/files';
import type { Cluster } from '../spec/schema';
import type { FieldProblem } from './errors';
import { readInput } from './files';
import { invalid, type SpecFile } from './spec-file';

export interface Packed {
  /** With `upload://` references in place of the names of local files. */
  cluster: Cluster;
  uploads: Buffer[];
}

/** Reads every local file that a spec names, before anything is sent. */
export async function packLocalFiles(file: SpecFile): Promise<Packed> {
  const cluster = structuredClone(file.cluster);
  const uploads = new Map<string, Buffer>();
  const problems: FieldProblem[] = [];
  for (const reference of fileReferences(cluster.spec).filter(({ kind }) => kind === 'local')) {
    try {
      const read = await readInput(resolve(file.folderOf(reference.path), reference.value), MAX_UPLOAD_BYTES);
      const content = contentToUpload(reference, read);
      const sha256 = createHash('sha256').update(content).digest('hex');
      uploads.set(sha256, content);
      reference.set(uploadUrl(sha256));
    } catch (error) {
      problems.push({ path: reference.path, message: messageOf(error) });
    }
  }
  if (problems.length > 0) throw invalid('The spec', file.locate(problems));
  return { cluster, uploads: [...uploads.values()] };
}
