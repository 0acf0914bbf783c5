import type { VNode } from 'preact';
import type { ClusterView } from '../../client';
import { versionText } from '../../client/versions';
import { counted } from '../../counted';
import { readFleet, useLive } from './api';
import { clusterLink, monthlyCost, operationLink } from './format';
import { Ago, Badge, Command, Facts, Heading, Loaded, Table } from './parts';

const needsAttention = ({ phase }: ClusterView): boolean => phase === 'degraded' || phase === 'failed';

export function BackupAge({
  cluster,
  takenAt = cluster.validation?.newestBackupAt,
}: {
  cluster: ClusterView;
  takenAt?: string;
}): VNode {
  if (!cluster.spec.backup.enabled) return <span class="quiet">off</span>;
  return takenAt ? <Ago time={takenAt} /> : <span class="quiet">none seen</span>;
}

function Health({ cluster: { name, operation, validation } }: { cluster: ClusterView }): VNode {
  if (operation) return <a href={operationLink(name, operation)}>Follow the operation</a>;
  if (!validation) return <span class="quiet">not checked</span>;
  const { valid, failures, warnings, checkedAt } = validation;
  return (
    <>
      {valid ? 'Valid' : <span class="bad">{counted(failures.length, 'failure')}</span>}
      {warnings.length > 0 && <span class="warn">, {counted(warnings.length, 'warning')}</span>}
      <small>
        checked <Ago time={checkedAt} />
      </small>
    </>
  );
}

export function Fleet(): VNode {
  const fleet = useLive(readFleet, (clusters) => (clusters.some(({ operation }) => operation) ? 3 : 10));
  return (
    <>
      <Heading title="Clusters" />
      <Loaded live={fleet} what="the clusters">
        {(clusters) => (
          <>
            {clusters.length > 0 && (
              <Facts
                facts={{
                  Ready: `${clusters.filter(({ phase }) => phase === 'ready').length} of ${clusters.length}`,
                  'Need attention': clusters.filter(needsAttention).length,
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
                Name: ({ name }) => (
                  <a class="name" href={clusterLink(name)}>
                    {name}
                  </a>
                ),
                Phase: ({ phase }) => <Badge word={phase} />,
                Health: (cluster) => <Health cluster={cluster} />,
                Kubernetes: versionText,
                'Monthly cost': (cluster) => monthlyCost([cluster]),
                'Last backup': (cluster) => <BackupAge cluster={cluster} />,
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
          </>
        )}
      </Loaded>
    </>
  );
}
