import type { Command } from 'commander';
import type { ClusterView } from '../../client';
import { ApiError } from '../../client/errors';
import { healthIn, healthWords } from '../../client/health';
import { versionText } from '../../client/versions';
import { type Place, withCommands } from '../../hints';
import { labelsInWords } from '../../spec/selector';
import { confirm } from '../confirm';
import { follow, noWaitOption, type Waiting } from '../follow';
import { ago, causesText, etcdText, findingsText, healthFacts, lastFailureText, nextText } from '../health-text';
import { repeated } from '../options';
import { placeOf } from '../place';
import type { Session } from '../session';
import { elapsed, table } from '../text';

interface DeleteOptions extends Waiting {
  yes?: boolean;
  ifExists?: boolean;
  purge?: boolean;
}

export function clusterCommands(program: Command, session: Session): void {
  program
    .command('get')
    .description('show a cluster')
    .argument('<name>')
    .option('--spec', 'print its spec, as YAML that `apply` takes')
    .option('--deleted', 'the deleted cluster of this name, while its spec is kept')
    .action(async (name: string, options: { spec?: boolean; deleted?: boolean }) => {
      const cluster = await (await session.client()).get(name, options);
      if (!options.spec) await session.labelModelled();
      if (!options.spec) return session.output.result(cluster, clusterText(cluster, placeOf(session, name)));
      const [{ API_VERSION }, { specYaml }] = await Promise.all([import('../../spec/schema'), import('../spec-file')]);
      const metadata = labelsInWords(cluster.labels).length > 0 ? { name, labels: cluster.labels } : { name };
      const spec = { apiVersion: API_VERSION, kind: 'Cluster', metadata, spec: cluster.spec };
      session.output.document(spec, specYaml(spec));
    });

  program
    .command('list')
    .description('list clusters')
    .option('--deleted', 'those that were deleted, and whose specs and backups are still kept')
    .option('-l, --selector <selector>', 'only those with these labels, such as env=dev', repeated)
    .action(async ({ deleted, selector }: { deleted?: boolean; selector?: string[] }) => {
      const clusters = await (await session.client()).list({ deleted, labels: selector?.join() });
      await session.labelModelled();
      session.output.result(clusters, deleted ? deletedText(clusters) : listText(clusters));
      // Standard output keeps one line for each cluster.
      if (!session.output.json)
        for (const text of causesText(clusters, placeOf(session).flags)) session.output.say(text);
    });

  program
    .command('delete')
    .description('delete a cluster; its backups and its volumes marked Retain are kept')
    .argument('<name>')
    .option('-y, --yes', 'do not ask')
    .option('--if-exists', 'succeed if there is no such cluster')
    .option('--purge', 'keep nothing; of a name with no cluster, remove all that deletes and plans have left')
    .addOption(noWaitOption())
    .action(async (name: string, options: DeleteOptions) => {
      const client = await session.client();
      try {
        if (!options.yes && !options.purge) await client.get(name);
        const also = options.purge
          ? ', with its backups and all its volumes; or, if it is deleted already, the backups of every cluster that had this name'
          : '';
        await confirm(`This deletes the cluster ${name}${also}.`, name, options);
        await follow(session, await client.delete(name, { purge: options.purge }), options);
      } catch (error) {
        if (!(options.ifExists && error instanceof ApiError && error.status === 404)) throw error;
        session.output.result(null, `There is no cluster ${name}.`);
      }
    });
}

function listText(clusters: ClusterView[]): string {
  const rows = clusters.map((each) => {
    const health = healthIn(each);
    const checked = health.checkedAt ? ago(health.checkedAt) : '-';
    const { name, phase, createdAt, endpoint, labels, risks = [] } = each;
    const fleet = [labelsInWords(labels), risks.map(({ summary }) => summary)].map((words) => words.join() || '-');
    return [
      name,
      phase,
      versionText(each),
      elapsed(createdAt),
      endpoint ?? '-',
      healthWords(health),
      checked,
      ...fleet,
    ];
  });
  // Scripts count columns, so new ones go last.
  const header = ['NAME', 'PHASE', 'VERSION', 'AGE', 'ENDPOINT', 'HEALTH', 'CHECKED', 'LABELS', 'RISKS'];
  return rows.length > 0 ? table([header, ...rows]) : 'No clusters.';
}

function deletedText(clusters: ClusterView[]): string {
  const rows = clusters.map(({ name, id, deletedAt = '', keptUntil = '' }) => [name, id, deletedAt, keptUntil]);
  return rows.length > 0 ? table([['NAME', 'ID', 'DELETED', 'KEPT UNTIL'], ...rows]) : 'No deleted cluster is kept.';
}

function clusterText(cluster: ClusterView, place: Place): string {
  const health = healthIn(cluster);
  const { spec, validation, pending = [], risks = [] } = cluster;
  const facts = table([
    ['Name', cluster.name],
    ['Id', cluster.id],
    ['Phase', cluster.operation ? `${cluster.phase} (operation ${cluster.operation})` : cluster.phase],
    ...(cluster.phase === 'deleted' ? [] : healthFacts(cluster, place)),
    ['Endpoint', cluster.endpoint ?? 'none yet'],
    ['Kubernetes', versionText(cluster)],
    ['Control plane', `${spec.controlPlane.count} × ${spec.controlPlane.instanceType}`],
    ...spec.workers.map((group) => [
      `Workers ${group.name}`,
      `${group.min} to ${group.max} × ${group.instanceTypes.join(', ')}`,
    ]),
    ['Created', `${cluster.createdAt} by ${cluster.createdBy.arn}`],
    ...Object.entries({
      Labels: labelsInWords(cluster.labels).join(', '),
      'Next stop': cluster.upcoming?.stop,
      'Next start': cluster.upcoming?.start,
      'Next window': cluster.upcoming?.maintenance,
      Expires: cluster.expiresAt,
      Deleted: cluster.deletedAt,
      'Kept until': cluster.keptUntil,
    }).flatMap(([fact, time]) => (time ? [[fact, time]] : [])),
    ...risks.filter(({ kind }) => kind !== 'Expiry').map(({ message }) => ['Risk', withCommands(message, place)]),
    ...pending.map(({ message }) => ['Pending', withCommands(message, place)]),
  ]);
  const isCurrent = validation && health.checkedAt !== undefined && health.state !== 'unknown';
  const found = isCurrent ? [...etcdText(validation.etcd), ...findingsText(validation, place)] : [];
  return [...lastFailureText(health, place), facts, ...found, ...nextText(health, place)].join('\n\n');
}
