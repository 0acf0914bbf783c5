import type { VNode } from 'preact';
import type { ClusterView, Validation } from '../../client';
import { healthIn } from '../../client/health';
import { versionText } from '../../client/versions';
import { type Live, read, useLive } from './api';
import { Etcd } from './etcd';
import { monthlyCost, operationLink } from './format';
import { Ages, BackupAge, Findings, HealthWords, Lead, needsAttention, PhaseBadge } from './health';
import { Labels } from './labels';
import { Machines } from './machines';
import { Operations } from './operations';
import { Ago, Facts, Heading, Loaded, Prose } from './parts';

/** A validation reads every resource, so it is asked for far less often than the record, and when that changes. */
function useValidation(name: string, cluster?: ClusterView): Live<Validation> {
  const epoch = cluster && `${cluster.id} ${cluster.etag} ${cluster.operation}`;
  const live = useLive(
    async (left) => (cluster ? { epoch, validation: await read('getValidation', left, { name }) } : undefined),
    () => 30,
    `${epoch} ${cluster?.phase}`,
  );
  // One from before an operation began or ended says nothing of the cluster now.
  return { ...live, value: live.value?.epoch === epoch ? live.value?.validation : undefined };
}

/** The cluster with whichever check is newer, its stored one or the page's own, so that the page never shows both. */
function withNewest(cluster: ClusterView, fresh?: Validation): ClusterView {
  if (!fresh || fresh.checkedAt < (cluster.validation?.checkedAt ?? '')) return cluster;
  // The page's own check grows old too, if no later one succeeds.
  if (fresh.checkedAt === cluster.validation?.checkedAt && healthIn(cluster).state === 'unknown') return cluster;
  return { ...cluster, phase: fresh.phase ?? cluster.phase, health: fresh.health, validation: fresh };
}

function Details({ cluster, checks }: { cluster: ClusterView; checks: Live<Validation> }): VNode {
  const { name, operation, endpoint, createdAt, cost, restorable } = cluster;
  const health = healthIn(cluster);
  const isChanging = health.state === 'changing';
  const check = isChanging || health.state !== 'unknown' ? cluster.validation : undefined;
  return (
    <>
      {needsAttention(health) && <Lead name={name} health={health} />}
      {operation && (
        <p class="notice busy">
          An operation is running. <a href={operationLink(name, operation)}>Follow it</a>
        </p>
      )}
      <Facts
        facts={{
          Health: (
            <>
              <HealthWords health={health} />
              <Ages health={check ?? health} />
            </>
          ),
          Kubernetes: versionText(cluster),
          'Last backup': <BackupAge cluster={cluster} health={health} />,
          'Monthly estimate': monthlyCost([cluster]),
        }}
      />
      <p class="quiet">
        Created <Ago time={createdAt} />.{' '}
        {endpoint && (
          <>
            API <code>{endpoint}</code>
          </>
        )}
      </p>
      <Labels cluster={cluster} />
      {cluster.risks?.map(({ kind, message }) => (
        <p key={kind} class="quiet">
          Risk: <Prose cluster={name} text={message} />
        </p>
      ))}
      {restorable && (
        <p class="quiet">
          Restorable from <code>{restorable.from}</code> to <code>{restorable.to}</code>
        </p>
      )}
      {cost && (
        <details class="quiet">
          <summary>About the estimate</summary>
          {cost.notes.map((note) => (
            <p key={note}>{note}</p>
          ))}
        </details>
      )}
      <Findings
        cluster={name}
        title={isChanging ? 'Not valid yet' : 'Failures'}
        tone={isChanging ? 'warn' : 'bad'}
        findings={check?.failures ?? []}
      />
      <Findings cluster={name} title="Warnings" tone="warn" findings={check?.warnings ?? []} />
      {check?.etcd && <Etcd etcd={check.etcd} />}
      <Loaded live={checks} what="the groups and nodes">
        {(validation) => <Machines validation={validation} />}
      </Loaded>
    </>
  );
}

/** A create that was rolled back leaves its cause. */
function Gone({ name }: { name: string }): VNode {
  const { value } = useLive(
    (left) => read('getCluster', left, { name, deleted: 'true' }),
    () => undefined,
  );
  const rolledBack = value?.health?.lastFailure && value.health;
  return (
    <>
      {rolledBack && <Lead name={name} health={rolledBack} />}
      <p class="card empty">
        {rolledBack
          ? 'The create was rolled back, so there is no cluster of this name now.'
          : 'There is no cluster of this name now. The operations of a deleted one stay readable.'}
      </p>
    </>
  );
}

export function Cluster({ name }: { name: string }): VNode {
  const live = useLive(
    (left) => read('getCluster', left, { name }),
    () => 5,
  );
  const gone = live.error?.code === 'NoSuchCluster';
  const stored = gone ? undefined : live.value;
  const checks = useValidation(name, stored);
  const cluster = stored && withNewest(stored, checks.value);
  return (
    <>
      <Heading title={name} trail={[['Clusters', '#/']]}>
        {cluster && (
          <span class={live.error && 'stale'}>
            <PhaseBadge phase={cluster.phase} health={healthIn(cluster)} />
          </span>
        )}
      </Heading>
      {gone ? (
        <Gone name={name} />
      ) : (
        <Loaded live={{ ...live, value: cluster }} what="the cluster">
          {(shown) => <Details cluster={shown} checks={checks} />}
        </Loaded>
      )}
      <h2>Operations</h2>
      <Operations name={name} running={stored?.operation} />
    </>
  );
}
