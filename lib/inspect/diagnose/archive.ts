import { gzipSync } from 'node:zlib';
import type { Cause } from '../../failure';
import type { Report } from './report';

const BLOCK = 512;
const FOLDER = 'diagnosis';

/** A ustar header. The names are ours: ASCII, and under its limit of 100 bytes. */
function header(name: string, bytes: number, time: Date): Buffer {
  const block = Buffer.alloc(BLOCK);
  const octal = (offset: number, digits: number, value: number): void => {
    block.write(`${value.toString(8).padStart(digits, '0')}\0`, offset);
  };
  block.write(name, 0, 100);
  octal(100, 7, 0o600);
  octal(108, 7, 0);
  octal(116, 7, 0);
  octal(124, 11, bytes);
  octal(136, 11, Math.floor(time.getTime() / 1000));
  // The checksum counts its own field as spaces. The 0 is the type of a plain file.
  block.write(`${' '.repeat(8)}0`, 148);
  block.write('ustar\u000000', 257);
  const checksum = block.reduce((sum, byte) => sum + byte, 0);
  octal(148, 6, checksum);
  return block;
}

function summary(title: string, { takenAt, cause, alsoSeen, gaps, files }: Report): string {
  const line = ({ code, message }: Cause): string => `${message} (${code})`;
  const section = (heading: string, lines: string[]): string[] =>
    lines.length > 0 ? [[heading, ...lines.map((each) => `  ${each.replaceAll('\n', '\n  ')}`)].join('\n')] : [];
  const parts = [
    `Likeliest cause: ${line(cause)}\n${cause.hint}`.trim(),
    `${title}\nGathered at ${takenAt}. Secrets of known forms are removed: read it before you share it.`,
    ...section('Also seen:', alsoSeen.map(line)),
    ...section('Not gathered:', gaps),
    ...section('Files:', Object.keys(files)),
  ];
  return `${parts.join('\n\n')}\n`;
}

/** A .tar.gz of one folder, whose first file opens with the likeliest cause. */
export function archiveOf(title: string, report: Report): Buffer {
  const entries = Object.entries({ 'SUMMARY.txt': summary(title, report), ...report.files }).flatMap(([path, text]) => {
    const body = Buffer.from(text);
    const padding = Buffer.alloc((BLOCK - (body.length % BLOCK)) % BLOCK);
    return [header(`${FOLDER}/${path}`, body.length, new Date(report.takenAt)), body, padding];
  });
  return gzipSync(Buffer.concat([...entries, Buffer.alloc(2 * BLOCK)]));
}
