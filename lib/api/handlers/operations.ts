import { Refusal } from '../../failure';
import { requireCluster } from '../../inspect/record/refusal';
import * as requests from '../../operations/requests';
import { KEY_NAMES } from '../../protocol/rotation';
import { getLastCluster } from '../../store/table/clusters';
import * as table from '../../store/table/operations';
import { pageAnswer, pageRequest } from '../paging';
import type { Handler } from '../request';
import { operationSummary, operationView } from '../views';

export const listOperations: Handler<'listOperations'> = async ({ params: { name }, query }) => {
  const page = await table.listOperations(name, pageRequest(query));
  if (page.items.length === 0 && !(await getLastCluster(name))) await requireCluster(name);
  return pageAnswer(page, operationSummary, ({ id }) => id);
};

export const getOperation: Handler<'getOperation'> = async ({ params: { name, id } }) => {
  const operation = await table.getOperation(name, id);
  if (operation) return operationView(operation);
  throw new Refusal(404, 'NoSuchOperation', `${name} has no operation ${id}.`, `See \`slipway operations ${name}\`.`);
};

export const cancelOperation: Handler<'cancelOperation'> = async ({ params, requester }) =>
  operationView(await requests.cancelOperation(params.name, requester));

export const rollCluster: Handler<'rollCluster'> = async ({ params, body, requester }) =>
  operationView(await requests.startOperation(params.name, 'roll', requester, body));

export const defragCluster: Handler<'defragCluster'> = async ({ params, requester }) =>
  operationView(await requests.startOperation(params.name, 'defrag', requester));

export const rotateKeys: Handler<'rotateKeys'> = async ({ params, body: { keys: asked, force }, requester }) => {
  const keys = asked && KEY_NAMES.filter((name) => asked.includes(name) || asked.includes('all'));
  return operationView(await requests.startOperation(params.name, 'rotate', requester, { keys, force }));
};

export const stopCluster: Handler<'stopCluster'> = async ({ params, body, requester }) =>
  operationView(await requests.startOperation(params.name, 'stop', requester, body));

export const startCluster: Handler<'startCluster'> = async ({ params, requester }) =>
  operationView(await requests.startOperation(params.name, 'start', requester));
