// How the fleet and a cluster's page show health.
import type { VNode } from 'preact';
import type { ClusterView, Validation } from '../../client';
import { failureTitle, noBackupWords } from '../../client/health';
import { counted } from '../../counted';
import { causesFirst, type Health } from '../../health';
import { operationLink } from './format';
import { Ago, Badge, CommandLine, Prose } from './parts';

/** A phase is only as good as the last check, so it loses its colour with that. */
export function PhaseBadge({ phase, health }: { phase: string; health: Health }): VNode {
  return <Badge word={phase} tone={health.state === 'unknown' ? 'quiet' : undefined} />;
}

export function BackupAge({
  cluster,
  health: { newestBackupAt },
}: {
  cluster: Pick<ClusterView, 'spec' | 'validation'>;
  health: Health;
}): VNode {
  if (cluster.spec.backup.enabled && newestBackupAt) return <Ago time={newestBackupAt} />;
  return <span class="quiet">{noBackupWords(cluster)}</span>;
}

export function HealthWords({ health: { state, failures, warnings } }: { health: Health }): VNode {
  const words = {
    valid: <span>Valid</span>,
    invalid: <span class="bad">{counted(failures, 'failure')}</span>,
    changing: <span class="quiet">Changing</span>,
    stopped: <span class="quiet">Stopped</span>,
    unknown: <span class="warn">Unknown</span>,
  };
  return (
    <span class="phrases">
      {words[state]} {warnings > 0 && <span class="warn">{counted(warnings, 'warning')}</span>}
    </span>
  );
}

export function Ages({ health: { checkedAt, statusAt } }: { health: Pick<Health, 'checkedAt' | 'statusAt'> }): VNode {
  return (
    <>
      {checkedAt && (
        <small>
          checked <Ago time={checkedAt} />
        </small>
      )}
      {statusAt && (
        <small title="The age of the members' status that the check went by">
          status <Ago time={statusAt} />
        </small>
      )}
    </>
  );
}

export const needsAttention = ({ state, lastFailure }: Health): boolean =>
  state === 'invalid' || state === 'unknown' || lastFailure !== undefined;

/** What is wrong with a cluster, where to read on, and the one command to run. `link` leads to the cluster's page. */
export function Lead({ name, health, link }: { name: string; health: Health; link?: string }): VNode {
  const { state, summary, lastFailure: last, next } = health;
  const isBad = state === 'invalid' || (state === 'unknown' && last?.status === 'failed');
  const title = last ? failureTitle(last) : state === 'invalid' ? 'Not valid' : 'Health unknown';
  return (
    <section class={`notice ${isBad ? 'bad' : 'warn'}`} aria-label={`${name}: ${title}`}>
      {link && (
        <a class="name subject" href={link}>
          {name}
        </a>
      )}
      <strong>{title}</strong>{' '}
      {last && (
        <span class="quiet">
          <Ago time={last.endedAt} /> · <a href={operationLink(name, last.operation)}>See the operation</a>
        </span>
      )}
      <p class={link && 'brief'}>
        <Prose cluster={name} text={last?.error.message ?? summary} />
      </p>
      {last?.error.hint && !link && (
        <p class="quiet">
          <Prose cluster={name} text={last.error.hint} />
        </p>
      )}
      {next && (
        <p class="next">
          <span class="quiet">Next</span> <CommandLine line={next} />
        </p>
      )}
    </section>
  );
}

interface FindingsProps {
  cluster: string;
  title: string;
  tone: string;
  findings: Validation['failures'];
}

export function Findings({ cluster, title, tone, findings }: FindingsProps): VNode | null {
  if (findings.length === 0) return null;
  return (
    <section class={`notice ${tone}`} aria-label={title}>
      <strong>{title}</strong>
      <ul class="findings">
        {causesFirst(findings).map(({ kind, message }, index) => (
          <li key={index}>
            <span class="quiet">{kind}</span>{' '}
            <span>
              <Prose cluster={cluster} text={message} />
            </span>
          </li>
        ))}
      </ul>
    </section>
  );
}
