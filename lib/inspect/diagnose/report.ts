// Evidence as files. This is the only way from evidence to the outside, and all of it passes through `redact`.
import { gzipSync } from 'node:zlib';
import type { Cause } from '../../failure';
import { REMOVED, redact } from '../../redact';
import type { Evidence, MachineEvidence } from './evidence';
import { suspects } from './suspects';

export interface Report {
  takenAt: string;
  cause: Cause;
  alsoSeen: Cause[];
  /** What could not be gathered, and why. */
  gaps: string[];
  /** Text by path. */
  files: Record<string, string>;
}

const LOG_CHARACTERS = 64_000;
/** Where a spec holds the user's own scripts, files and values, in which no pattern would find every secret. */
const PRIVATE_FIELD = /^(userData|content|values|memo)$/;
const SECRET_NAME = /(secret|password|token|credentials?|key)$/i;

function json(value: unknown, indent = 2): string {
  const clean = (key: string, each: unknown): unknown => {
    if (PRIVATE_FIELD.test(key)) return each === undefined || JSON.stringify(each) === '[]' ? each : REMOVED;
    if (typeof each !== 'string') return each;
    return key !== 'key' && SECRET_NAME.test(key) ? REMOVED : redact(each.slice(0, LOG_CHARACTERS));
  };
  return `${JSON.stringify(value, clean, indent)}\n`;
}

/** Whole lines where there are any, since a secret is known by the name before it. */
function lastLines(text: string, characters: number): string {
  if (text.length <= characters) return text;
  return `[earlier lines left out]\n${text.slice(-characters).replace(/^(.*\n|\S*)/, '')}`;
}

function machineFiles({ logs, console, ...machine }: MachineEvidence): [string, string][] {
  const texts = Object.entries({ ...logs, ...(console && { console }) }).map(([source, text]): [string, string] => [
    `${source
      .replace(/\.log$/, '')
      .replace(/[^\w-]/g, '_')
      .slice(0, 30)}.log`,
    redact(lastLines(text, LOG_CHARACTERS)),
  ]);
  return [['boot.json', json(machine)], ...texts].map(([name, text = '']) => [`machines/${machine.id}/${name}`, text]);
}

export function reportOf(evidence: Evidence): Report {
  const { record, operation, groups, activities, targets, statuses, validation } = evidence;
  const documents = {
    operation,
    cluster: (operation?.clusterId ?? record.id) === record.id ? record : undefined,
    groups: groups?.map(({ raw: _raw, ...group }) => group),
    'scaling-activities': groups && activities,
    'target-health': targets,
    members: statuses,
    validation,
  };
  const files = Object.fromEntries([
    ...Object.entries(documents).flatMap(([name, value]) => (value ? [[`${name}.json`, json(value)]] : [])),
    ...Object.entries(evidence.histories).map(([number, events]) => [
      `execution-${number}.jsonl`,
      events.map((event) => json(event, 0)).join(''),
    ]),
    ...evidence.machines.flatMap(machineFiles),
  ]);
  const [cause, ...alsoSeen] = JSON.parse(json(suspects(evidence))) as [Cause, ...Cause[]];
  return { takenAt: new Date().toISOString(), cause, alsoSeen, gaps: evidence.gaps.map(redact), files };
}

export const packed = (report: Report): Buffer => gzipSync(JSON.stringify(report));

/** Shortens the longest files until the whole packs into `bytes`. Logs keep their ends; a document goes whole. */
export function fitted(report: Report, bytes: number): Report {
  let fit = report;
  for (let most = 512_000; most >= 250 && packed(fit).length > bytes; most /= 2) {
    const files: Report['files'] = {};
    const dropped: string[] = [];
    for (const [path, text] of Object.entries(report.files)) {
      if (!path.endsWith('.json')) files[path] = lastLines(text, most);
      else if (text.length <= 16 * most) files[path] = text;
      else dropped.push(`${path}: too large`);
    }
    fit = {
      ...report,
      files,
      gaps: [...report.gaps, ...dropped, `Logs before their last ${most} characters: too large`],
    };
  }
  return fit;
}
