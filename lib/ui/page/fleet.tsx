import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ClusterView } from '../../client';
import { healthIn } from '../../client/health';
import { versionText } from '../../client/versions';
import { readFleet, useLive } from './api';
import { clusterLink, monthlyCost, operationLink, secondsBetween } from './format';
import { Ages, BackupAge, HealthWords, Lead, needsAttention, PhaseBadge } from './health';
import { Labels, Risks } from './labels';
import { Ago, Command, Facts, Heading, Loaded, Prose, Table } from './parts';
import { Rollouts } from './rollouts';

const FIRST_LEADS = 3;
/** For this long, a create that was rolled back is among what the page leads with. */
const ROLLBACK_LEADS_SECONDS = 3600;
/** A longer name may break after a hyphen, to leave room for the other columns. */
const LONGEST_UNBROKEN_NAME = 16;

function Name({ name }: { name: string }): VNode {
  return (
    <a class={name.length > LONGEST_UNBROKEN_NAME ? 'name' : 'name unbroken'} href={clusterLink(name)}>
      {name}
    </a>
  );
}

function HealthCell({ cluster }: { cluster: ClusterView }): VNode {
  const { name, operation } = cluster;
  const health = healthIn(cluster);
  return (
    <>
      {health.state !== 'changing' && <HealthWords health={health} />}
      <Ages health={health} />
      {operation && <a href={operationLink(name, operation)}>Follow the operation</a>}
    </>
  );
}

/** The newest failure first, then what is invalid, then what is unknown. */
function Leads({ clusters }: { clusters: ClusterView[] }): VNode {
  const [showsAll, showAll] = useState(false);
  const leads = clusters
    .map((cluster) => ({ name: cluster.name, health: healthIn(cluster) }))
    .sort(
      ({ health: a }, { health: b }) =>
        (b.lastFailure?.endedAt ?? '').localeCompare(a.lastFailure?.endedAt ?? '') || b.failures - a.failures,
    );
  return (
    <>
      {(showsAll ? leads : leads.slice(0, FIRST_LEADS)).map(({ name, health }) => (
        <Lead key={name} name={name} health={health} link={clusterLink(name)} />
      ))}
      {leads.length > FIRST_LEADS && (
        <p>
          <button type="button" onClick={() => showAll(!showsAll)}>
            {showsAll ? `Show the first ${FIRST_LEADS}` : `Show all ${leads.length}`}
          </button>
        </p>
      )}
    </>
  );
}

/** They have left the list of clusters, and their owners may not have seen why. It is read again as clusters go. */
function useRolledBack(live: ClusterView[]): ClusterView[] {
  const deleted = useLive(
    (left) => readFleet(left, { deleted: 'true' }),
    () => 60,
    live.map(({ name }) => name).join(),
  );
  return (deleted.value ?? []).filter(
    ({ name, health }) => health?.lastFailure && !live.some((each) => each.name === name),
  );
}

function RolledBack({ clusters }: { clusters: ClusterView[] }): VNode | null {
  const failures = clusters
    .flatMap(({ name, health: { lastFailure } }) => (lastFailure ? [{ name, ...lastFailure }] : []))
    .sort((a, b) => b.endedAt.localeCompare(a.endedAt));
  if (failures.length === 0) return null;
  return (
    <>
      <h2>Creates that were rolled back</h2>
      <Table
        name="Rolled back"
        rows={failures}
        keyOf={({ name }) => name}
        wide="Cause"
        columns={{
          Name: ({ name }) => <Name name={name} />,
          Failed: ({ endedAt }) => <Ago time={endedAt} />,
          Cause: ({ name, operation, error }) => (
            <>
              <Prose cluster={name} text={error.message} />{' '}
              <a href={operationLink(name, operation)}>See the operation</a>
            </>
          ),
        }}
        empty=""
      />
    </>
  );
}

function Clusters({ clusters }: { clusters: ClusterView[] }): VNode {
  const troubled = clusters.filter((cluster) => needsAttention(healthIn(cluster)));
  const rolledBack = useRolledBack(clusters);
  const recent = rolledBack.filter(({ deletedAt }) => deletedAt && secondsBetween(deletedAt) < ROLLBACK_LEADS_SECONDS);
  return (
    <>
      <Leads clusters={[...troubled, ...recent]} />
      {clusters.length > 0 && (
        <Facts
          facts={{
            Valid: `${clusters.filter((cluster) => healthIn(cluster).state === 'valid').length} of ${clusters.length}`,
            'Need attention': troubled.length,
            'Operations running': clusters.filter(({ operation }) => operation).length,
            'Monthly estimate': monthlyCost(clusters),
          }}
        />
      )}
      <Table
        name="Clusters"
        rows={clusters}
        keyOf={({ name }) => name}
        columns={{
          Name: (cluster) => (
            <>
              <Name name={cluster.name} />
              <Labels cluster={cluster} />
            </>
          ),
          Phase: (cluster) => <PhaseBadge phase={cluster.phase} health={healthIn(cluster)} />,
          Health: (cluster) => <HealthCell cluster={cluster} />,
          Kubernetes: versionText,
          'Monthly cost': (cluster) => monthlyCost([cluster]),
          'Last backup': (cluster) => <BackupAge cluster={cluster} health={healthIn(cluster)} />,
          Risks: (cluster) => <Risks cluster={cluster} />,
        }}
        empty={
          <>
            <h2>No clusters yet</h2>
            <p>
              Write a spec with <code>slipway init</code>, then run <Command words="create -f cluster.yaml" />.
            </p>
          </>
        }
      />
      <Rollouts />
      <RolledBack clusters={rolledBack} />
    </>
  );
}

export function Fleet(): VNode {
  const fleet = useLive(readFleet, (clusters) => (clusters.some(({ operation }) => operation) ? 3 : 7));
  return (
    <>
      <Heading title="Clusters" />
      <Loaded live={fleet} what="the clusters">
        {(clusters) => <Clusters clusters={clusters} />}
      </Loaded>
    </>
  );
}
