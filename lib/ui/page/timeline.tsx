import type { VNode } from 'preact';
import { useContext, useState } from 'preact/hooks';
import { counted } from '../../counted';
import { criticalPath, endOf, latestOf, type Task } from './critical-path';
import { duration } from './format';
import { Prose, SiteContext } from './parts';

const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21_600];
const MOST_TICKS = 6;
/** A task that is done, off the critical path and shorter than this share of the whole is hidden at first. */
const BRIEF = 0.05;
const NOT_DONE = { running: 'running', failed: 'failed', cancelled: 'cut short', succeeded: '' };

const tickLabel = (seconds: number): string =>
  seconds < 60 ? `${seconds}s` : duration(seconds).replace(/ 0[sm]$/, '');

function Row({ task, critical, latest, span }: { task: Task; critical: boolean; latest: number; span: number }): VNode {
  const { label, step, status, startSeconds, waitingFor, error } = task;
  const seconds = endOf(task, latest) - startSeconds;
  const place = { left: `${(100 * startSeconds) / span}%`, width: `${(100 * seconds) / span}%` };
  const detail =
    error?.message ?? (waitingFor && `${status === 'running' ? 'Waiting' : 'Was waiting'} for ${waitingFor}`);
  return (
    <li class={`task ${status}${critical ? ' critical' : ''}`}>
      <span class="label" title={`${step}: ${label}`}>
        {label}
        {critical && <span class="spoken">, on the critical path</span>}
      </span>
      <span class="track" title={`Started at ${duration(startSeconds)}`}>
        <span class="bar" style={place} />
      </span>
      <span class="took">{duration(seconds)}</span>
      {status !== 'succeeded' && (
        <span class="detail">
          <b>{NOT_DONE[status]}</b> {detail && <Prose text={detail} />}
        </span>
      )}
    </li>
  );
}

export function Timeline({ tasks }: { tasks: Task[] }): VNode {
  const [showsAll, showAll] = useState(false);
  const isModelled = useContext(SiteContext)?.modelled !== undefined;
  if (tasks.length === 0) return <p class="card empty">No task has started.</p>;
  const critical = new Set(criticalPath(tasks));
  const latest = latestOf(tasks);
  const tick = TICK_SECONDS.find((seconds) => latest <= seconds * MOST_TICKS) ?? Math.ceil(latest / MOST_TICKS);
  const ticks = Math.max(1, Math.ceil(latest / tick));
  const matters = (task: Task): boolean =>
    critical.has(task.key) || task.status !== 'succeeded' || endOf(task, latest) - task.startSeconds >= BRIEF * latest;
  const shown = showsAll ? tasks : tasks.filter(matters);
  return (
    <section class="card timeline" aria-label="Timeline" style={{ '--ticks': ticks }}>
      <div class="legend">
        <h2>Timeline</h2>
        <span class="key critical">Critical path</span>
        <span class="key">Alongside it</span>
        <label>
          <input type="checkbox" checked={showsAll} onChange={() => showAll(!showsAll)} /> Show all{' '}
          {counted(tasks.length, 'task')}
        </label>
      </div>
      <p class="clock quiet">
        Times are on the operation's clock, from its start.
        {isModelled && ' That counts each modelled wait in full, so it can run ahead of the wall clock.'}
      </p>
      <div class="task axis" aria-hidden="true">
        <span class="label" />
        <span class="track">
          {Array.from({ length: ticks }, (_, index) => (
            <span key={index}>{tickLabel(index * tick)}</span>
          ))}
        </span>
      </div>
      <ol>
        {shown.map((task) => (
          <Row key={task.key} task={task} critical={critical.has(task.key)} latest={latest} span={ticks * tick} />
        ))}
      </ol>
    </section>
  );
}
