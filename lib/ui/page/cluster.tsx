import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { ClusterView, Validation } from '../../client';
import { versionText } from '../../client/versions';
import { read, useLive } from './api';
import { BackupAge } from './fleet';
import { capitalized, duration, monthlyCost, operationLink, secondsBetween } from './format';
import { Ago, Badge, Command, Facts, Heading, Loaded, Prose, Table } from './parts';

const FIRST_NODES = 50;

function Findings({
  title,
  tone,
  findings,
}: {
  title: string;
  tone: string;
  findings: Validation['failures'];
}): VNode | null {
  if (findings.length === 0) return null;
  return (
    <section class={`notice ${tone}`} aria-label={title}>
      <strong>{title}</strong>
      <ul>
        {findings.map(({ kind, message }, index) => (
          <li key={index}>
            <span class="quiet">{kind}</span> <Prose text={message} />
          </li>
        ))}
      </ul>
    </section>
  );
}

function Machines({ validation: { instanceGroups, nodes } }: { validation: Validation }): VNode {
  const [showsAll, showAll] = useState(false);
  const unreadyFirst = nodes.toSorted((a, b) => Number(a.ready) - Number(b.ready));
  return (
    <>
      <h2>Groups</h2>
      <Table
        name="Groups"
        rows={instanceGroups}
        keyOf={({ name }) => name}
        columns={{
          Name: ({ name }) => name,
          Role: ({ role }) => role,
          'Machine type': ({ machineType }) => machineType,
          Size: ({ min, max }) => (min === max ? min : `${min} to ${max}`),
          'Ready nodes': ({ name }) => nodes.filter(({ group, ready }) => group === name && ready).length,
          Subnets: ({ subnets }) => subnets.join(', '),
        }}
        empty="No groups yet."
      />
      <h2>Nodes</h2>
      <Table
        name="Nodes"
        rows={showsAll ? unreadyFirst : unreadyFirst.slice(0, FIRST_NODES)}
        keyOf={({ name }) => name}
        columns={{
          Name: ({ name }) => name,
          Status: ({ ready }) => <Badge word={ready ? 'ready' : 'not ready'} />,
          Role: ({ role }) => role,
          Group: ({ group }) => group,
        }}
        empty="No member has reported any nodes."
      />
      {nodes.length > FIRST_NODES && (
        <button type="button" onClick={() => showAll(!showsAll)}>
          {showsAll ? `Show the first ${FIRST_NODES}` : `Show all ${nodes.length} nodes`}
        </button>
      )}
    </>
  );
}

function Details({ cluster }: { cluster: ClusterView }): VNode {
  const { name, phase, operation, endpoint, createdAt, cost } = cluster;
  // A validation reads every resource, so it is asked for far less often than the record.
  const live = useLive(
    () => read('getValidation', { name }),
    () => 30,
    phase,
  );
  const settled = !operation;
  return (
    <>
      <Facts
        facts={{
          Kubernetes: versionText(cluster),
          'Monthly estimate': monthlyCost([cluster]),
          'Last backup': <BackupAge cluster={cluster} takenAt={live.value?.newestBackupAt} />,
          Created: <Ago time={createdAt} />,
        }}
      />
      <p class="quiet">
        {endpoint && (
          <>
            API <code>{endpoint}</code>{' '}
          </>
        )}
        {live.value && (
          <>
            Checked <Ago time={live.value.checkedAt} />.
          </>
        )}
      </p>
      {cost && (
        <details class="quiet">
          <summary>About the estimate</summary>
          {cost.notes.map((note) => (
            <p key={note}>{note}</p>
          ))}
        </details>
      )}
      {operation && (
        <p class="notice busy">
          An operation is running. <a href={operationLink(name, operation)}>Follow it</a>
        </p>
      )}
      <Loaded live={live} what="the groups and nodes">
        {(validation) => (
          <>
            <Findings
              title={settled ? 'Failures' : 'Not valid yet'}
              tone={settled ? 'bad' : 'warn'}
              findings={validation.failures}
            />
            <Findings title="Warnings" tone="warn" findings={validation.warnings} />
            {settled && !validation.valid && (
              <p class="quiet">
                <Command words={`diagnose ${name}`} /> names the likeliest cause.
              </p>
            )}
            <Machines validation={validation} />
          </>
        )}
      </Loaded>
    </>
  );
}

function Operations({ name }: { name: string }): VNode {
  const live = useLive(
    () => read('listOperations', { name }),
    () => 10,
  );
  return (
    <Loaded live={live} what="the operations">
      {({ items, nextToken }) => (
        <>
          <Table
            name="Operations"
            rows={items}
            keyOf={({ id }) => id}
            columns={{
              Kind: ({ id, kind }) => (
                <a class="name" href={operationLink(name, id)}>
                  {capitalized(kind)}
                </a>
              ),
              Status: ({ status }) => <Badge word={status} />,
              Started: ({ startedAt }) => <Ago time={startedAt} />,
              Took: ({ startedAt, endedAt }) => duration(secondsBetween(startedAt, endedAt)),
              By: ({ requestedBy }) => requestedBy.arn.split(':').at(-1),
              Error: ({ error }) => error?.code,
            }}
            empty="No operations are recorded."
          />
          {nextToken && (
            <p class="quiet">
              These are the newest. <Command words={`operations ${name}`} /> lists all.
            </p>
          )}
        </>
      )}
    </Loaded>
  );
}

export function Cluster({ name }: { name: string }): VNode {
  const live = useLive(
    () => read('getCluster', { name }),
    () => 5,
  );
  const gone = live.error?.code === 'NoSuchCluster';
  return (
    <>
      <Heading title={name} trail={[['Clusters', '#/']]}>
        {live.value && !gone && <Badge word={live.value.phase} />}
      </Heading>
      {gone ? (
        <p class="card empty">There is no cluster of this name now. The operations of a deleted one stay readable.</p>
      ) : (
        <Loaded live={live} what="the cluster">
          {(cluster) => <Details cluster={cluster} />}
        </Loaded>
      )}
      <h2>Operations</h2>
      <Operations name={name} />
    </>
  );
}
