// Taking makers' files from the bucket. Whatever goes wrong here, the file then comes from its maker.
import { createWriteStream } from 'node:fs';
import { readdir } from 'node:fs/promises';
import type { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { GetObjectCommand } from '@aws-sdk/client-s3';
import { isError } from '../../aws/errors';
import { messageOf } from '../../failure';
import { stagedKeys } from '../../protocol/staged';
import { sha256 } from '../../sha256';
import { fileSha256 } from '../backup/scratch';
import { log } from '../base/context';
import { paths } from '../base/paths';
import { BIN, type System } from './system';

const FETCH_SECONDS = 300;
const IMPORT_SECONDS = 600;
const ARCHIVES = `${paths.state}/image-archives`;

/** True if the file is now at `path`. */
export async function fetchStaged({ staged, files }: System, key: string, path: string): Promise<boolean> {
  if (!staged) return false;
  try {
    const { Body, Metadata } = await staged.client.send(new GetObjectCommand({ Bucket: staged.name, Key: key }));
    const signal = AbortSignal.timeout(FETCH_SECONDS * 1000);
    await pipeline(Body as Readable, createWriteStream(files.path(path)), { signal });
    if (Metadata?.sha256 && Metadata.sha256 !== (await fileSha256(files.path(path)))) {
      throw new Error("it does not have its maker's checksum");
    }
    log(`Fetched ${key} from the bucket`);
    return true;
  } catch (error) {
    if (!isError(error, 'NoSuchKey')) log(`Could not use ${key} from the bucket: ${messageOf(error)}`);
    await files.remove(path);
    return false;
  }
}

/** Gives those of the images that it got. They wait on the disk, since the user may yet configure containerd. */
export async function fetchStagedImages(system: System, set: string, images: string[]): Promise<string[]> {
  if (!system.staged) return [];
  await system.files.makeFolder(ARCHIVES);
  const fetch = (image: string): Promise<boolean> =>
    fetchStaged(system, stagedKeys.image(set, image), `${ARCHIVES}/${sha256(image)}.tar`);
  const fetched = await Promise.all(images.map(fetch));
  return images.filter((_, index) => fetched[index]);
}

/** containerd checks each part against its digest. The kubelet pulls what it refuses. */
export async function importStagedImages({ files, run }: System): Promise<void> {
  const names = files.exists(ARCHIVES) ? await readdir(files.path(ARCHIVES)) : [];
  if (names.length === 0) return;
  await run('systemctl', ['start', 'containerd.service']);
  const importOne = (name: string): Promise<unknown> =>
    run(`${BIN}/ctr`, ['--namespace=k8s.io', 'images', 'import', '--local', files.path(`${ARCHIVES}/${name}`)], {
      timeoutSeconds: IMPORT_SECONDS,
    }).catch((error: unknown) => log(`Could not import an image from the bucket: ${messageOf(error)}`));
  await Promise.all(names.map(importOne));
  await files.remove(ARCHIVES);
}
