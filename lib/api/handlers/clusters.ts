import { Refusal } from '../../failure';
import { requireCluster } from '../../inspect/record/refusal';
import { findsBackupFault } from '../../operations/lifecycle/store-check';
import * as requests from '../../operations/requests';
import { keys } from '../../protocol/layout';
import { selects } from '../../spec/selector';
import { stackSettings } from '../../stack-settings';
import { Bucket } from '../../store/bucket/bucket';
import * as table from '../../store/table/clusters';
import { findCluster, newestBackupTime, restorableOf } from '../lookups';
import { requireOwnBackup } from '../own-backups';
import { pageAnswer, pageRequest } from '../paging';
import type { Handler } from '../request';
import type { ClusterView } from '../schemas';
import { clusterView, operationView, upcomingOf } from '../views';
import { requireUploads } from './uploads';

export const listClusters: Handler<'listClusters'> = async ({ query }) => {
  const list = query.deleted ? table.listDeletedClusters : table.listClusters;
  const page = await list(pageRequest(query));
  const items = page.items.filter(({ labels }) => query.labels === undefined || selects(query.labels, labels));
  return pageAnswer({ ...page, items }, clusterView, ({ name }) => name);
};

async function liveCluster(name: string): Promise<ClusterView> {
  const record = await findCluster(name);
  const view = clusterView(record);
  const { health, validation } = view;
  const isUntold = health.state !== 'changing' && !(validation && findsBackupFault(validation));
  if (isUntold) health.newestBackupAt ??= await newestBackupTime(record);
  return { ...view, restorable: await restorableOf(record), upcoming: upcomingOf(record) };
}

export const getCluster: Handler<'getCluster'> = async ({ params: { name }, query }) => {
  if (!query.deleted) return liveCluster(name);
  const cluster = await table.getDeletedCluster(name);
  if (cluster) return clusterView(cluster);
  throw new Refusal(404, 'NoSuchCluster', `No deleted cluster named ${name} is kept.`, 'See `slipway list --deleted`.');
};

export const createCluster: Handler<'createCluster'> = async ({ query, body, requester }) => {
  await requireUploads(body);
  const { fromBackup: backup, at, ttl } = query;
  return operationView(await requests.createCluster(body, requester, { backup, at, ttl }));
};

export const putCluster: Handler<'putCluster'> = async ({ params, query, body, headers, requester }) => {
  const { fromBackup: backup, at, ...options } = query;
  const condition = headers['if-none-match'];
  if (condition !== undefined && condition !== '*') {
    throw new Refusal(400, 'BadRequest', 'If-None-Match can only be *.', '');
  }
  const ifMatch = headers['if-match'];
  await requireUploads(body);
  if (backup) await requireOwnBackup(params.name, backup);
  return operationView(
    condition || backup || at
      ? await requests.createCluster(body, requester, { backup, at, ttl: options.ttl, ifMatch })
      : await requests.updateCluster(body, requester, { ...options, ifMatch }),
  );
};

export const deleteCluster: Handler<'deleteCluster'> = async ({ params, query, requester }) =>
  operationView(await requests.deleteCluster(params.name, requester, query));

export const getConnection: Handler<'getConnection'> = async ({ params }) => {
  const { id, name, phase, endpoint, loadBalancerEndpoint } = clusterView(await requireCluster(params.name));
  const authority = await new Bucket(stackSettings().bucket).read(keys.caCertificate(id));
  if (!authority || !endpoint || !loadBalancerEndpoint) {
    const hint = `See \`slipway operations ${name}\`.`;
    throw new Refusal(409, 'NoEndpoint', `${name} has no API endpoint now: it is ${phase}.`, hint);
  }
  return { clusterId: id, endpoint, loadBalancerEndpoint, caCertificate: authority.body.toString() };
};
