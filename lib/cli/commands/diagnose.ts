import { statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { Command } from 'commander';
import type { Diagnosis } from '../../client';
import { counted } from '../../counted';
import { foreignCode, messageOf } from '../../failure';
import { withCommands } from '../../hints';
import { BadInput } from '../errors';
import { writePrivately } from '../files';
import { placeOf } from '../place';
import type { Session } from '../session';
import { oneLine, size } from '../text';

const SHOWN = 5;

export function diagnoseCommand(program: Command, session: Session): void {
  program
    .command('diagnose')
    .description('name the likeliest cause of a failure, and gather the evidence in one archive')
    .argument('<name>')
    .option('--operation <id>', 'the operation to explain (default: the newest)')
    .option('-o, --out <path>', 'the .tar.gz to write, or a folder for it', '.')
    .action(async (name: string, { operation, out }: { operation?: string; out: string }) => {
      const client = await session.client();
      await session.labelModelled();
      const { archive, ...diagnosis } = await client.diagnose(name, operation);
      const path = save(out, `${name}-diagnosis-${diagnosis.takenAt.replace(/\W|\d{3}(?=Z)/g, '')}.tar.gz`, archive);
      const wrote = `Wrote ${path} (${counted(diagnosis.files.length, 'file')}, ${size(archive.length)}).`;
      const text = withCommands(findings(diagnosis), placeOf(session, name));
      session.output.result({ ...diagnosis, path, bytes: archive.length }, `${text}\n\n${wrote}`);
    });
}

function save(out: string, defaultName: string, archive: Uint8Array): string {
  try {
    const existing = statSync(out, { throwIfNoEntry: false });
    const isFolder = existing?.isDirectory() ?? out.endsWith('/');
    if (existing && !isFolder && !existing.isFile()) throw new Error('it is neither a file nor a folder');
    const path = resolve(isFolder ? join(out, defaultName) : out);
    writePrivately(path, archive);
    return path;
  } catch (error) {
    throw new BadInput('UnwritableFile', `Cannot write to ${out}: ${messageOf(error)}`, 'Give another --out.');
  }
}

function findings({ cause, alsoSeen, gaps, source, takenAt }: Omit<Diagnosis, 'archive'>): string {
  const list = (heading: string, lines: string[]): string => {
    const rest = lines.length > SHOWN ? [`and ${lines.length - SHOWN} more, in SUMMARY.txt`] : [];
    return lines.length > 0 ? [heading, ...lines.slice(0, SHOWN).map(oneLine), ...rest].join('\n  ') : '';
  };
  return [
    `${foreignCode(cause.code) === 'NoFaultFound' ? '' : 'Likeliest cause: '}${cause.message}\n${cause.hint}`.trim(),
    source === 'capture' && `This was captured when the create failed, at ${takenAt}.`,
    list(
      'Also seen:',
      alsoSeen.map(({ message }) => message),
    ),
    list('Not gathered:', gaps),
  ]
    .filter(Boolean)
    .join('\n\n');
}
