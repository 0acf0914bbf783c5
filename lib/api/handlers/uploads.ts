import { Refusal } from '../../failure';
import { keys, uploadsPrefix } from '../../protocol/layout';
import { sha256 } from '../../sha256';
import { fileReferences, uploadedSha256, uploadUrl } from '../../spec/files';
import type { Cluster } from '../../spec/schema';
import { stackSettings } from '../../stack-settings';
import { Bucket } from '../../store/bucket/bucket';
import { type Handler, invalidSpec } from '../request';

export const putUpload: Handler<'putUpload'> = async ({ params, body }) => {
  const content = Buffer.from(body.content, 'base64');
  const hash = sha256(content);
  if (hash !== params.sha256) {
    throw new Refusal(400, 'WrongChecksum', `The content's SHA-256 is ${hash}, not ${params.sha256}.`, '');
  }
  await new Bucket(stackSettings().bucket).write(keys.upload(params.name, hash), content);
  return { reference: uploadUrl(hash), bytes: content.length };
};

/** The files that a spec names and the workflows could not read. Uploads belong to one cluster's name. */
export async function missingUploads({ metadata: { name }, spec }: Cluster): Promise<Refusal['problems']> {
  const references = fileReferences(spec).filter(({ kind }) => kind === 'local' || kind === 'upload');
  if (references.length === 0) return [];
  const stored = new Set((await new Bucket(stackSettings().bucket).list(uploadsPrefix(name))).map(({ key }) => key));
  const remedy = `Use the CLI, or PUT the file to /clusters/${name}/uploads/SHA256 and name it as upload://SHA256`;
  return references
    .filter(({ value }) => !stored.has(keys.upload(name, uploadedSha256(value) ?? '')))
    .map(({ path, value, kind }) => ({
      path,
      message: `${value} ${kind === 'local' ? 'is a local file' : 'has not been uploaded'}. ${remedy}`,
    }));
}

export async function requireUploads(cluster: Cluster): Promise<void> {
  const problems = await missingUploads(cluster);
  if (problems.length > 0) throw invalidSpec(problems);
}
