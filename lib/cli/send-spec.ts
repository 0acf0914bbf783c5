import { ApiError, type SlipwayClient } from '../client';
import { foreignCode } from '../failure';
import { withoutLaterDefaults } from '../spec/later-fields';
import type { ClusterInput } from '../spec/schema';
import { BadInput } from './errors';
import { packLocalFiles } from './local-files';
import type { Session } from './session';
import type { SpecFile } from './spec-file';

/** Uploads the spec's local files, and makes the request. Problems that the API finds get the file's own lines. */
export async function sendSpec<T>(
  session: Session,
  file: SpecFile,
  request: (client: SlipwayClient, name: string, cluster: ClusterInput) => Promise<T>,
): Promise<T> {
  const { cluster, uploads } = await packLocalFiles(file);
  const { name } = cluster.metadata;
  const client = await session.client();
  try {
    for (const content of uploads) await client.upload(name, content).catch(unlessForbidden);
    return await request(client, name, { ...cluster, spec: withoutLaterDefaults(cluster.spec) });
  } catch (error) {
    if (!(error instanceof ApiError) || error.errors.length === 0) throw error;
    throw new BadInput(foreignCode(error.code), error.message, error.hint, file.locate(error.errors));
  }
}

/** A viewer may plan but not upload. The request itself then says which files the stack lacks. */
function unlessForbidden(error: unknown): void {
  if (!(error instanceof ApiError && foreignCode(error.code) === 'Forbidden')) throw error;
}
