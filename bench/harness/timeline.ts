// Draws a create's recorded tasks, under the longest path of its limit.
import type { OperationRecord, TaskRecord } from '../../lib/store/table/records';
import type { Scheduled } from './graph';

export interface Timeline {
  seed: number;
  /** Of a run in real time, in which the operation's clock is the model's. */
  operation: OperationRecord;
  limit: Scheduled[];
}

const [WIDTH, LEFT, RIGHT, TOP, ROW] = [900, 250, 20, 56, 20];
const TICK_SECONDS = 30;
const COLOUR = { limit: '#8c959f', task: '#0969da', grid: '#e1e4e8', end: '#cf222e' };

const escaped = (text: string): string => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;');

function text(x: number, y: number, content: string, anchor = 'start', fill = '#1f2328'): string {
  return `<text x="${x}" y="${y}" text-anchor="${anchor}" fill="${fill}">${escaped(content)}</text>`;
}

/** In the order in which they ended. */
function byStage(operation: OperationRecord): [string, TaskRecord[]][] {
  const tasks = Object.values(operation.tasks).sort((a, b) => (b.endedAt ?? 0) - (a.endedAt ?? 0));
  const stages = [...new Set(tasks.map(({ stage }) => stage))].reverse();
  return stages.map((name) => [name, tasks.filter(({ stage }) => stage === name)]);
}

export function timelineSvg({ seed, operation, limit }: Timeline): string {
  const stages = byStage(operation);
  const limitSeconds = limit.at(-1)?.end ?? 0;
  const seconds = Math.max(limitSeconds, ...Object.values(operation.tasks).map(({ endedAt = 0 }) => endedAt));
  const x = (at: number): number => Math.round(LEFT + (at / seconds) * (WIDTH - LEFT - RIGHT));
  const y = (row: number): number => TOP + row * ROW;
  const bottom = y(stages.length + 1);
  const line = (at: number, colour: string): string => `<path d="M${x(at)} ${TOP - 4}V${bottom}" stroke="${colour}"/>`;
  const bar = (row: number, start: number, end: number, style: string): string =>
    `<rect x="${x(start)}" y="${y(row) + 2}" width="${Math.max(2, x(end) - x(start))}" height="${ROW - 4}" ${style}/>`;
  const ticks = Array.from({ length: Math.floor(seconds / TICK_SECONDS) + 1 }, (_, index) => index * TICK_SECONDS);

  const shapes = [
    `<rect width="100%" height="100%" fill="white"/>`,
    text(
      10,
      20,
      `One create, seed ${seed}. Modelled, not measured on AWS. Each bar is a task, from its first poll to its end.`,
    ),
    ...ticks.flatMap((at) => [line(at, COLOUR.grid), text(x(at), bottom + 16, `${at} s`, 'middle')]),
    text(LEFT - 8, y(0) + 14, "The limit's longest path", 'end'),
    ...limit
      .filter((link) => link.seconds > 0)
      .flatMap(({ name, start, end }) => [
        bar(0, start, end, `fill="${COLOUR.limit}" stroke="white"`),
        ...(x(end) - x(start) > 6.5 * name.length ? [text(x(start) + 4, y(0) + 14, name, 'start', 'white')] : []),
      ]),
    ...stages.flatMap(([name, tasks], index) => [
      text(LEFT - 8, y(index + 1) + 14, name, 'end'),
      ...new Set(
        tasks.map(({ startedAt, endedAt = startedAt }) =>
          bar(index + 1, startedAt, endedAt, `fill="${COLOUR.task}" fill-opacity="0.55"`),
        ),
      ),
    ]),
    line(limitSeconds, COLOUR.end),
    text(x(limitSeconds), TOP - 10, `limit: ${Math.round(limitSeconds)} s`, 'end', COLOUR.end),
  ];
  const size = `width="${WIDTH}" height="${bottom + 28}"`;
  return `<svg xmlns="http://www.w3.org/2000/svg" ${size} font-family="sans-serif" font-size="12">\n${shapes.join('\n')}\n</svg>\n`;
}
