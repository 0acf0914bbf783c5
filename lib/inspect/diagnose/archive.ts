import type { Cause } from '../../failure';
import { tarGz } from '../../tar';
import type { Report } from './report';

const FOLDER = 'diagnosis';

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
  const files = Object.entries({ 'SUMMARY.txt': summary(title, report), ...report.files });
  const inFolder = Object.fromEntries(files.map(([path, text]) => [`${FOLDER}/${path}`, text]));
  return tarGz(inFolder, { mode: 0o600, mtime: new Date(report.takenAt) });
}
