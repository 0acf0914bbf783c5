import { chmod, copyFile, mkdir, rename } from 'node:fs/promises';
import { basename, dirname } from 'node:path';
import { Failure } from '../../failure';
import { type Artifact, checksumIn } from '../../protocol/artifacts';
import { stagedKeys } from '../../protocol/staged';
import { mirrored } from '../../protocol/user-data';
import { sha256 } from '../../sha256';
import { fileSha256 } from '../backup/scratch';
import { NotReady } from '../base/errors';
import { paths } from '../base/paths';
import { ProgramError } from '../base/program';
import { fetchStaged } from './staged';
import type { System } from './system';

const DOWNLOAD_SECONDS = 900;

export { checksumIn };

async function fetchTo({ files, run }: System, url: string, path: string): Promise<void> {
  const limits = ['--connect-timeout', '10', '--speed-limit', '1000', '--speed-time', '30', '--retry', '3'];
  try {
    await run(
      'curl',
      ['-fsSL', '--globoff', ...limits, '--write-out', '%{http_code}', '--output', files.path(path), '--url', url],
      {
        timeoutSeconds: DOWNLOAD_SECONDS,
      },
    );
  } catch (cause) {
    if (!(cause instanceof ProgramError)) throw cause;
    if (cause.stdout !== '404') throw new NotReady(`Could not download ${url}: ${cause.stderr.trim()}`, { cause });
    throw new Failure(
      'DownloadFailed',
      `${url} does not exist.`,
      'Check `kubernetesVersion`, and that any mirror serves this file.',
    );
  }
}

async function fetchFromMaker(
  system: System,
  artifact: Artifact,
  mirror: string | undefined,
  path: string,
): Promise<void> {
  const { files, wayOut } = system;
  const url = mirrored(artifact.url, mirror);
  const checksumUrl = mirrored(artifact.checksumUrl, mirror);
  await wayOut?.opened();
  await fetchTo(system, checksumUrl, `${path}.checksums`);
  await fetchTo(system, url, path);
  const expected = checksumIn(await files.text(`${path}.checksums`), basename(artifact.url));
  const actual = await fileSha256(files.path(path));
  if (actual !== expected) {
    const message = `${url} has the SHA-256 ${actual}, but ${checksumUrl} gives ${expected ?? 'none for it'}.`;
    throw new Failure('ChecksumMismatch', message, 'Check the mirror, and any proxy on the way.');
  }
}

/** From the staged `set`, or else from its maker. Nothing reaches its target before its checksum has matched. */
export async function installArtifact(
  system: System,
  artifact: Artifact,
  mirror: string | undefined,
  set?: string,
): Promise<void> {
  const { files, run } = system;
  const mark = `${paths.state}/done/download-${sha256(artifact.url)}`;
  if (files.exists(mark)) return;

  const folder = `${paths.state}/downloads/${basename(artifact.url)}`;
  const download = `${folder}/content`;
  await files.makeFolder(folder);
  const isStaged = set && (await fetchStaged(system, stagedKeys.program(set, artifact.url), download));
  if (!isStaged) await fetchFromMaker(system, artifact, mirror, download);

  const target = files.path(artifact.target);
  await mkdir(artifact.unpack ? target : dirname(target), { recursive: true });
  if (artifact.unpack) {
    const { entries, strip } = artifact.unpack;
    await run('tar', [
      '-xzf',
      files.path(download),
      '-C',
      target,
      '--no-same-owner',
      `--strip-components=${strip}`,
      ...entries,
    ]);
  } else {
    // Copied, because the target may be on another file system.
    await copyFile(files.path(download), `${target}.new`);
    await chmod(`${target}.new`, 0o755);
    await rename(`${target}.new`, target);
  }
  await files.remove(folder);
  await files.write(mark, '');
}
